"""Writes an opensm.log for a described fabric."""

from datetime import datetime, timedelta

NOW = datetime(2026, 1, 1, 10)


class Log:
    def __init__(self, net):
        self.net, self.entries = net, []

    def add(self, minutes_ago, text, level="0x02"):
        self.entries.append(
            (NOW - timedelta(minutes=minutes_ago, microseconds=-len(self.entries)), level, text)
        )

    def trap(self, ago, switch):
        text = "Received Generic Notice type:1 num:128 (Link state change) Producer:2 (Switch)"
        self.add(ago, f"log_trap_info: {text} from LID:{self.net.devices[switch].lid} TID:0x01", "0x01")

    def bounce(self, ago, name):
        device = self.net.devices[name]
        for when, verb in ((ago, "Removed"), (ago - 2, "Discovered new")):
            for _, (far, _) in self.net.cabled(name):
                if self.net.devices[far].is_switch:
                    self.trap(when, far)
            lids = f"[{device.lid}, {device.lid}]" if verb == "Removed" else f"[{device.lid},{device.lid}]"
            self.add(
                when,
                f"x: {verb} port with GUID:{device.port_guid(1):#018x} LID range {lids} of "
                f"node:{device.description}",
            )

    def text(self):
        self.add(0, "SUBNET UP")
        return "".join(
            f"{t:%b %d %H:%M:%S %f} [631C6C0] {level} -> {text}\n" for t, level, text in sorted(self.entries)
        )
