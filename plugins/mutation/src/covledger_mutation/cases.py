"""One statement in one suite: what has become of its mutants, and what follows."""

from collections.abc import Collection, Mapping
from typing import Literal

from attrs import Factory, define, frozen

from covledger_mutation_api import Kind, Mutant

from .lab import Fate
from .reach import Route
from .subjects import Candidate, Subject

OUT_OF_TIME = "the budget ran out; `covledger mutate` has none"
UNREACHED = "it was not seen to finish, as when it always raises, or the tests run another copy of it"
UNUSABLE = "a test that runs there fails apart from its suite, or in the sandbox"
_REASONS = {
    "refused": "a mutant would have written, started or connected to something that the tests do not",
    "timeout": "a mutant made the tests wait too long",
    "unsteady": UNUSABLE,
}
_BLUNT = ("other", "mapping", "set", "list")
_MOST_PARTS = 12
_ONLY_CRASHES = "a fault there either crashes or goes unnoticed"


@frozen
class Conclusion:
    state: Literal["checked", "unchecked", "not_judged", "nothing"]
    """`nothing` has no mutant that compiles."""
    why: str = ""
    shown: int = 0
    """The place of the survivor to show among the subject's candidates."""
    test: str = ""
    """The one to strengthen."""
    advice: tuple[int, ...] = ()
    """The places of survivors in a statement that is checked."""
    is_final: bool = True
    """More time would not change it."""

    @property
    def is_lasting(self) -> bool:
        """A wait, or a test that fails by itself, may be the machine's doing."""
        return self.is_final and self.why not in (UNUSABLE, _REASONS["timeout"])


def best_of(conclusions: list[Conclusion]) -> Conclusion:
    """Of one statement in several suites."""
    return min(conclusions, key=lambda each: ("checked", "not_judged", "unchecked", "nothing").index(each.state))


@define(eq=False)
class Case:
    subject: Subject
    route: Route
    is_weakened: bool = False
    """The change weakens one of its tests, so it is not enough that a test asks whether its value is true."""
    fitting: list[Candidate] | None = None
    """Those for the values that the tests compute there, once a control has seen them."""
    fates: dict[Candidate, Fate] = Factory(dict)
    """A survivor is here only once it has passed every group."""
    tried: dict[Candidate, set[int]] = Factory(dict)
    """The places of the groups that each has passed."""
    doubt: str | None = None
    """Why a survivor may not be one."""
    is_confirmed: bool = False
    advice: list[Candidate] = Factory(list)
    has_object_parts: bool = False
    """Something that goes into its value is of a kind that has no mutant."""

    def fit(self, kinds: Mapping[int, Collection[Kind]]) -> None:
        """A site keeps the mutants that it has been given."""
        known = {each.site for each in self.fitting or ()}
        new = (each for each in self.subject.candidates if each.site in kinds and each.site not in known)
        fitting = [each for each in new if each.mutant.kind in (None, _main_kind(kinds[each.site]))]
        if self.is_weakened:
            fitting = [each for each in fitting if each.mutant.operator != "zero"]
        self.fitting = [*(self.fitting or ()), *fitting]
        sites = {each.site for each in self.subject.candidates if each.mutant.operator == "part"}
        parted = {each.site for each in self.fitting if each.mutant.operator in ("part", "arithmetic")}
        self.has_object_parts = any(_main_kind(kinds[each]) == "other" for each in sites - parted if each in kinds)

    @property
    def valid(self) -> list[Candidate]:
        return [each for each in self.fitting or () if self.state_of(each) != "invalid"]

    def state_of(self, candidate: Candidate) -> str | None:
        return self.fates[candidate].state if candidate in self.fates else None

    @property
    def parts(self) -> list[Candidate]:
        """The mutants that decide where the first is only a value of another type, or an empty one."""
        is_blunt = any(each.mutant.kind in _BLUNT for each in self.valid[:1])
        if not (is_blunt and self.subject.breakable.is_made_of_parts) or self.has_object_parts:
            return []
        parts = [each for each in self.valid if each.mutant.operator not in ("value", "far")]
        return parts if len(parts) <= _MOST_PARTS else []

    @property
    def is_checked(self) -> bool:
        parts = self.parts
        if all(self.state_of(each) in (None, "survived") for each in parts) and parts and not self.doubt:
            return False
        return any(each.state == "killed" for each in self.fates.values())

    @property
    def survivors(self) -> list[Candidate]:
        return [each for each in self.valid if self.state_of(each) == "survived"]

    @property
    def telling_survivor(self) -> Candidate | None:
        """One that shows the statement to be unchecked."""
        if self.is_checked or self.doubt or not (survivors := self.survivors):
            return None
        arithmetic = next((each for each in survivors if each.mutant.operator == "arithmetic"), None)
        first = self.valid[0]
        if any(each.state == "killed" for each in self.fates.values()):
            return (arithmetic or self.parts[0]) if {*self.parts} <= {*survivors} else None
        if self.state_of(first) != "survived":
            grave = (each for each in survivors if _is_grave(each.mutant))
            return next(grave, None) if self.state_of(first) in ("crashed", "looped") else None
        return arithmetic if arithmetic and first.mutant.operator == "value" else first

    def conclusion(self, test: str, *, is_finished: bool) -> Conclusion:
        place = self.subject.candidates.index
        if self.is_checked:
            return Conclusion("checked", advice=tuple(map(place, self.advice)))
        if survivor := self.telling_survivor:
            return Conclusion("unchecked", shown=place(survivor), test=test, is_final=self.is_confirmed)
        if not is_finished:
            return Conclusion("not_judged", OUT_OF_TIME, is_final=False)
        if self.fitting is None:
            return Conclusion("not_judged", self.doubt or UNREACHED)
        if not self.valid:
            return Conclusion("nothing")
        if (first := self.fates.get(self.valid[0])) and (why := reason_for(first)):
            return Conclusion("not_judged", why)
        if self.survivors:
            return Conclusion("not_judged", self.doubt or _ONLY_CRASHES)
        return Conclusion("checked")


def _is_grave(mutant: Mutant) -> bool:
    """Whether it surely changes what its statement does. Another number may be as good as the first."""
    return mutant.operator in ("arithmetic", "constant") or (mutant.operator == "far" and mutant.kind != "number")


def reason_for(fate: Fate) -> str | None:
    """Why it says nothing of the tests."""
    return _REASONS.get(fate.state)


def _main_kind(seen: Collection[Kind]) -> Kind:
    kinds = set(seen) - {"empty"} or set(seen)
    return kinds.pop() if len(kinds) == 1 else "other"
