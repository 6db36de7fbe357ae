"""Node descriptions that try to be something other than text."""

from tests.bed import dumps, fabrics

NAMES = [
    "</title></svg><script>window.hit=1</script>",
    '"><img src=x onerror=window.hit=1>',
    "[bold red]x[/] \x1b]0;t\x07 \u202e",
    "=cmd|' /C calc'!A0;=1+1",
    "@SUM(1) *a* [b](http://127.0.0.1/)",
    "$(rm -rf ~);`rm` mlx5_0",
    "ALL mlx5_0",
    '{{ 7 * 7 }} \\"} ]]> &amp;',
]


def hostile_dump():
    """Each name is on a switch and on a host, at the two ends of a faulty link."""
    net = fabrics.two_tier(len(NAMES), 2, 4, 4)
    for leaf, name in zip(net.named("leaf"), NAMES, strict=True):
        net.links[leaf, 1].rate = "1xHDR"
        net.devices[leaf].description = net.devices[net.peers[leaf, 1][0]].description = name
    return dumps.ibnetdiscover(net)
