"""Which episode keys belong together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ._events import Event, Events, commit_keys, step_episode
from ._past import Past


def home(event: Event) -> str:
    """The key that an event is filed under. One without keys is filed under its id."""
    return event.episode_keys[0] if event.episode_keys else event.id


class Groups:
    """Connected sets of keys, each named by its least."""

    def __init__(self, joined: Iterable[Sequence[str]]) -> None:
        neighbours = defaultdict(list)
        for first, *others in joined:
            for other in others:
                neighbours[first].append(other)
                neighbours[other].append(first)
        self._members: dict[str, Sequence[str]] = {}
        for start in neighbours:
            if start not in self._members:
                found, waiting = {start}, [start]
                for key in waiting:
                    waiting += (new := set(neighbours[key]) - found)
                    found |= new
                self._members |= dict.fromkeys(found, sorted(found))

    def members(self, key: str) -> Sequence[str]:
        return self._members.get(key) or (key,)

    def name(self, key: str) -> str:
        return self.members(key)[0]


class Threads:
    """What git alone joins: commits by their issues, and reverts."""

    def __init__(self, past: Past, events: Events) -> None:
        reverts = ([f"commit:{each}" for each in (sha, *undone)] for sha, undone in events.undone.items())
        self.groups = Groups([*(commit_keys(each) for each in past.commits if each.issues), *reverts])
        self.steps = {step_episode(step): step for step in past.outline.steps.values()}
        self.times: Mapping[str, int] = {f"commit:{each.sha}": each.time for each in past.commits} | {
            key: past.commit(step.new).time for key, step in self.steps.items()
        }
        self.by_time = sorted(past.commits, key=lambda each: each.time)
