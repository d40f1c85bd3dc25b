# Loaded by `perl -d:Covledger`. At the end it prints "file, line, whether it ran" for each statement, with line 0 for the file.
package Devel::Covledger;

my %ran;
my $folder = $ENV{COVLEDGER_PERL_LINES};
my $start = $ENV{COVLEDGER_PERL_START};

# Perl calls this before each statement.
sub DB::DB {
    my (undef, $file, $line) = caller;
    $ran{$file}{$line} = 1;
}
$DB::trace = 1;

END {
    open my $out, ">>", "$folder/$$" or die "Cannot write coverage: $!";
    local ($,, $\, $?);
    for my $file (grep { defined && index($_, $start) == 0 } values %INC) {
        print $out "$file\t0\t0\n";
        # The debugger's copy of a source has a number other than 0 on each line with a statement.
        my $source = \@{"main::_<$file"};
        for my $line (grep { $source->[$_] != 0 || $ran{$file}{$_} } 1 .. $#$source) {
            print $out join("\t", $file, $line, $ran{$file}{$line} || 0), "\n";
        }
    }
}

1;
