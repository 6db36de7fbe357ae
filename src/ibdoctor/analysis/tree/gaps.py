"""Missing uplinks, and where each most likely belongs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from statistics import median

from ibdoctor.analysis.tree.siblings import Pod, far_node, far_port
from ibdoctor.domain.message import Message
from ibdoctor.model.devices import Node, Port


class Confidence(IntEnum):
    GUESS = 1
    LIKELY = 2
    SURE = 3


@dataclass
class Gap:
    port: Port  # on the lower switch
    far: Port | None
    confidence: Confidence
    has: int
    should_have: int
    source: Message | None = None  # what shows the far end, if it is not inferred

    def ports(self) -> tuple[Port, ...]:
        return (self.port, self.far) if self.far else (self.port,)


class GapFinder:
    def __init__(self, pods: list[Pod], stray: set[Port], reserved: Callable[[Node], set[int]]) -> None:
        self._stray = stray  # ports that hold a wrong cable, and so are free for the right one
        self._reserved = reserved
        self._unlinked: dict[Node, list[int]] = {}
        self._claimed: set[tuple[Node, int]] = set()
        self._downlinks: dict[Node, dict[int, Node]] = defaultdict(dict)
        self._layouts = Counter(self._layout(pod, switch) for pod in pods for switch in pod.members)
        for pod in pods:
            for switch, ports in pod.uplinks.items():
                for port in ports:
                    self._downlinks[far_node(port)][far_port(port).number] = switch

    @staticmethod
    def _layout(pod: Pod, switch: Node) -> tuple[int, ...]:
        return pod.tier, *(port.number for port in pod.uplinks[switch])

    def is_thin_by_design(self, pod: Pod, switch: Node, usual: int) -> bool:
        """Cables fail one by one; a switch that was built with fewer has them evenly spread, or has twins."""
        has, spread = len(pod.uplinks[switch]), pod.spread[switch]
        if 4 * has > 3 * usual or usual - has < 2:
            return False
        if any(port.peer_silent or port in self._stray for port in switch.ports.values()):
            return False
        even = len(spread) == len(pod.parents) > 1 and max(spread.values()) - min(spread.values()) <= 1
        lost_parents = len(pod.parents) - len(spread)
        return (even and 3 * has <= 2 * usual) or (
            self._layouts[self._layout(pod, switch)] > 1 and lost_parents != 1
        )

    def find(self, pod: Pod, switch: Node, should_have: int, insist: bool) -> list[Gap]:
        has = len(pod.uplinks[switch])
        spread = Counter(pod.spread[switch])
        gaps = []
        for number in self._empty_uplink_ports(pod, switch)[: should_have - has]:
            far, confidence = self.far_end(pod, switch, number, spread)
            if far:
                spread[far.node] += 1
            # With no free port on any parent, there is nowhere for a cable to have been.
            if far or insist:
                gaps.append(Gap(switch.port(number), far, confidence, has, should_have))
        gaps.sort(key=lambda gap: gap.port.number)
        # Parallel cables run in the same order at both ends.
        inferred = [gap for gap in gaps if gap.far and not gap.port.former_peer]
        fars = sorted(gap.far for gap in inferred if gap.far)
        for gap in inferred:
            gap.far = next(far for far in fars if gap.far and far.node is gap.far.node)
            fars.remove(gap.far)
        return gaps

    def claim(self, ports: Iterable[Port]) -> None:
        self._claimed.update((port.node, port.number) for port in ports)

    def release(self, ports: Iterable[Port]) -> None:
        self._claimed.difference_update((port.node, port.number) for port in ports)

    def free_numbers(self, switch: Node) -> list[int]:
        if switch not in self._unlinked:
            wrong = [number for number, port in switch.ports.items() if port in self._stray]
            self._unlinked[switch] = sorted(set(switch.free_numbers() + wrong) - self._reserved(switch))
        return [number for number in self._unlinked[switch] if (switch, number) not in self._claimed]

    def _empty_uplink_ports(self, pod: Pod, switch: Node) -> list[int]:
        used = {port.number for port in pod.uplinks[switch]}

        def score(number: int) -> float:
            beside = (number - 1 in used) + (number + 1 in used)
            port = switch.ports.get(number)
            suspect = port is not None and (port in self._stray or bool(port.former_peer))
            return pod.share(number) + 0.6 * (min(used) < number < max(used)) + 0.2 * beside + suspect

        return sorted((n for n in self.free_numbers(switch) if score(n) > 0), key=lambda n: -score(n))

    def far_end(
        self, pod: Pod, switch: Node, number: int, spread: Counter[Node], avoid: Node | None = None
    ) -> tuple[Port | None, Confidence]:
        """Scores every free port of every parent, and claims the best."""
        if (former := switch.port(number).former_peer) is not None:
            return former, Confidence.SURE
        siblings = [member for member in pod.members if member is not switch]
        own = pod.uplinks[switch]
        far_numbers = Counter(far_port(port).number for port in own)
        links = Counter(far_node(port) for ports in pod.uplinks.values() for port in ports)
        typical = median(links.values())
        in_use = Counter(number for parent in pod.parents for number in self._downlinks[parent])
        scores: list[tuple[float, Node, int]] = []
        for parent in pod.parents:
            if parent is avoid or not (free := self.free_numbers(parent)):
                continue
            usual = sum(pod.spread[member][parent] for member in siblings) / max(1, len(siblings))
            next_door = any(abs(port.number - number) == 1 and far_node(port) is parent for port in own)
            fit = (
                3 * pod.share(number, parent) + 2 * max(-1, min(1, usual - spread[parent])) + 0.5 * next_door
            )
            fit += 3 * (
                4 * links[parent] < 3 * typical
            )  # a parent that has lost many has likely lost this one
            below = self._downlinks[parent]
            first, last = min(below, default=0), max(below, default=0)
            for candidate in free:
                used_by_peers = in_use[candidate] / len(pod.parents)
                beside = switch in (below.get(candidate - 1), below.get(candidate + 1))
                column = min(1, 2 * far_numbers[candidate] / len(pod.parents))
                hole = first < candidate < last
                # Parallel cables run in the same order at both ends.
                in_step = any(
                    far_node(port) is parent and (port.number < number) == (far_port(port).number < candidate)
                    for port in own
                )
                score = fit + 2 * column + 1.5 * beside + used_by_peers + 1.5 * hole + 0.2 * in_step
                scores.append((score - candidate / 1000, parent, candidate))
        if not scores:
            return None, Confidence.GUESS
        scores.sort(key=lambda entry: -entry[0])
        best, parent, candidate = scores[0]
        far = parent.port(candidate)
        self.claim([far])
        self._downlinks[parent][candidate] = switch
        # A rival that is the next port of the same parent is as good: this switch lacks that one too.
        rival = next(
            (score for score, other, n in scores[1:] if other is not parent or not far_numbers[n]), -9
        )
        if best >= 6 and best - rival >= 1.5:
            return far, Confidence.SURE
        return far, Confidence.LIKELY if best >= 3 and best - rival >= 0.5 else Confidence.GUESS
