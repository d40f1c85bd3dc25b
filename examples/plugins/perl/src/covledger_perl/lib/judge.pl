# Runs a command, and prints TAP::Parser's verdict on it as JSON.
use strict;
use JSON::PP;
use TAP::Parser;

my $parser = TAP::Parser->new({exec => \@ARGV, merge => 1});
my @said;
while (my $line = $parser->next) {
    push @said, $line->raw if @said < 50 && !$line->is_plan && !($line->is_test && $line->is_ok);
}
my $outcome = $parser->has_problems ? "failed" : $parser->skip_all ? "skipped" : "passed";
print JSON::PP->new->ascii->encode({outcome => $outcome, said => join "\n", @said, $parser->parse_errors}), "\n";
