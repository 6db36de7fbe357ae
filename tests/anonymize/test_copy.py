"""The copy gives the same findings, names nobody, and can be turned back at home."""

import json
import re
import stat
from collections import Counter
from pathlib import Path

import pytest

import ibdoctor
from ibdoctor.model.merge import build
from ibdoctor.model.merge.naming import has_factory_name
from ibdoctor.parsers.reading import read_material
from tests.bed.findings import DEMO, ROOT, counts, everything_in, readable_captures
from tests.pinned import answers
from tests.pinned.scenarios import SCENARIOS
from tests.reading.samples import SAMPLES


def outline(result):
    findings = Counter(
        (
            finding.rule,
            finding.severity,
            len(finding.symptoms),
            *sorted(end.port or 0 for end in finding.ends),
        )
        for finding in result.findings
    )
    return (
        findings,
        counts(result),
        result.complete,
        [(check.status, check.judged) for check in result.checks],
    )


def survivors(path, folder):
    """By the model of the original, and by a plain search of the copy."""
    text = everything_in(folder).lower()
    words, squeezed = set(re.findall(r"[\w-]+", text)), re.sub("[:-]", "", text)
    numbers = {digits.lstrip("0") for digits in re.findall("[0-9a-f]{6,}", f"{text} {squeezed}")}
    numbers |= {number[-16:].lstrip("0") for number in numbers}
    for fabric in build(read_material([path], lambda said: None), {}):
        yield from (host.name for host in fabric.hosts.values() if host.named and host.key in words)
        for node in fabric.nodes:
            guids = {node.guid, node.system_guid, *(port.guid for port in node.ports.values())}
            yield from (hex(guid) for guid in guids if guid and guid >> 32 and f"{guid:x}" in numbers)
            if node.is_switch and not has_factory_name(node) and node.name.lower().split("/")[0] in words:
                yield node.name


def assert_same_and_nameless(path, anonymize):
    folder, _ = anonymize(path)
    assert outline(ibdoctor.check(folder)) == outline(ibdoctor.check(path)), path
    assert list(survivors(path, folder)) == [], path


@pytest.mark.parametrize(
    "kinds", ["ibdiagnet2/*", "ibnetdiscover/[h]*", "ibnetdiscover/[!h]*", "routes/*", None]
)
def test_real_captures(real, anonymize, kinds):
    large = ("ibdiagnet2", "ibnetdiscover", "routes")
    rest = [path for path in readable_captures(real) if path.parent.name not in large]
    paths = sorted(real.glob(kinds) if kinds else rest)
    assert paths
    for path in paths:
        assert_same_and_nameless(path, anonymize)


@pytest.mark.parametrize("name", sorted(SCENARIOS))
def test_every_rule_in_each_of_its_forms(name, tmp_path, anonymize):
    assert_same_and_nameless(answers.write(name, tmp_path)[0], anonymize)


def test_every_format_keeps_its_records(anonymize):
    def sizes(path):
        dumps = read_material([path], lambda said: None).dumps
        return [
            (dump.format.name, {kind: len(batch) for kind, batch in dump.batches.items()}) for dump in dumps
        ]

    beside = ROOT / "tests/samples/iblinkinfo/every-state.txt"  # some formats alone are no evidence
    for sample in SAMPLES:
        folder, _ = anonymize(*{sample, beside})
        assert sizes(sample)[0] in sizes(folder), sample


def test_a_key_always_gives_the_same_names_and_another_gives_others(anonymize):
    files = DEMO / "ibnetdiscover.txt", DEMO / "iblinkinfo.txt"
    first, again, other = (everything_in(anonymize(*files, key=key)[0]) for key in ("a", "a", "b"))
    assert first == again != other
    part, _ = anonymize(DEMO / "ibnetdiscover.txt", key="a")
    assert everything_in(part) in first
    assert [stat.S_IMODE(Path(name).stat().st_mode) for name in ("a", "a.names")] == [0o600, 0o600]


def test_a_reply_is_turned_back(anonymize, cli):
    def reply(result):
        return sorted(
            f"{finding.id}: {finding.title}; {finding.drain}; "
            f"{[(end.guid, end.host) for end in finding.ends]}"
            for finding in result.findings
            if len(finding.ends) <= 2
        )

    Path("reply").write_text("\n".join(reply(ibdoctor.check(anonymize(DEMO)[0]))))
    revealed = cli("anonymize", "--reveal", "reply", "--key", "key")
    assert sorted(revealed.stdout.splitlines()) == reply(ibdoctor.check(DEMO))


IBSTAT = (ROOT / "tests/samples/ibstat/infiniband-and-ethernet.txt").read_text()
LOG = """Jan 15 10:00:00 000001 [631C6C0] 0x02 -> SUBNET UP
Jan 15 10:00:01 000001 [631C6C0] 0x02 -> osm_report_notice: Reporting Generic Notice type:3 num:65 \
(GID out of service) from LID:1 GID:fe80::b859:9f03:d4:5a2e
Jan 15 10:00:01 000002 [631C6C0] 0x02 -> drop_mgr_remove_port: Removed port with GUID:1122334477667791
"""
PAGE = """node_filesystem_size_bytes{mountpoint="/home/quentin"} 5551234
DCGM_FI_DEV_XID_ERRORS{gpu="0",UUID="GPU-604ac76c-d9cf-fef3-62e9-d92044ab6e52",Hostname="master",\
instance="10.20.30.40:9400",pod="llama-train-0",namespace="测试组",hpc_job="471100",\
node="ip-172-16-5-9.zebra.example",address="2a01:4f8:10:20::7",mac="98:03:9b:96:be:a8"} 79
"""


@pytest.mark.parametrize(
    ("text", "secrets"),
    [
        (f"[quentin@zebra7 ~]$ ibstat\n{IBSTAT}", ["quentin", "zebra"]),
        (f"# call 555 0199\nHello, the rack is in row 4471\n{IBSTAT}", ["0199", "4471"]),
        (IBSTAT.replace("\tCA type", "\tOwner phone: 555 0199\n\tCA type"), ["0199", "Owner"]),
        ((ROOT / "tests/samples/scontrol/jobs.txt").read_text(), ["train", "root", "scratch", "gpu01"]),
        (IBSTAT.replace("mlx5_0", "mlx5_zebra0"), ["zebra"]),
        (
            PAGE.replace("ip-172-16-5-9.zebra.example", '10-77-66-55",serial="1652223001234'),
            ["77-66", "1652223"],
        ),
        (LOG, ["d4:5a2e", "1122334477667791"]),
        ("".join(f"master: {line}\n" for line in IBSTAT.splitlines()), ["master"]),
        (
            PAGE,
            [
                "quentin",
                "5551234",
                "604ac76c",
                "d92044",
                "master",
                "10.20.30",
                "llama",
                "测试",
                "471100",
                "172-16",
                "zebra",
                "4f8:",
                "be:a8",
            ],
        ),
        (
            (ROOT / "tests/samples/partitions.conf/tenants.txt").read_text() + "zebra=0x30 : ALL ;\n",
            ["zebra"],
        ),
    ],
)
def test_nothing_of_the_site_s_is_copied(text, secrets, save, anonymize):
    folder, _ = anonymize(save(IBSTAT, **{"quentin-ibstat.txt": text}))
    assert [secret for secret in [*secrets, "quentin"] if secret in everything_in(folder)] == []


def test_serial_numbers_go_and_parts_stay(anonymize):
    sample = ROOT / "tests/samples/ibdiagnet2.cables/optical.txt"
    serial, part = (re.search(rf"(?m)^{key}: (\S+)", sample.read_text())[1] for key in ("SN", "PN"))
    text = everything_in(anonymize(sample, DEMO / "ibstat.txt")[0])
    assert (serial[-5:] in text, part in text) == (False, True)


def test_a_serial_number_goes_from_within_a_longer_word(real, anonymize):
    text = everything_in(anonymize(real / "lspci")[0])
    serials = {
        serial for path in real.glob("lspci/*") for serial in re.findall(r"number: (MT\w+)", path.read_text())
    }
    assert serials and [serial for serial in serials if serial in text] == []


def test_what_is_not_understood_is_left_out_and_counted(save, anonymize):
    folder, said = anonymize(
        save(f"one odd line\n{IBSTAT}and a second\n", notes="to do", photo=b"\x89PNG\0\1")
    )
    assert (said["files_left_out"], said["lines_left_out"]) == (["notes", "photo"], {"dump0.txt": 2})
    assert [path.read_text().count("\n") for path in folder.iterdir()] == [IBSTAT.count("\n")]


def test_a_damaged_dump_stays_incomplete_and_invents_no_fault(save, anonymize):
    lines = (ROOT / "tests/captures/healthy/iblinkinfo.txt").read_text().splitlines(keepends=True)
    at = next(n for n, line in enumerate(lines) if n > 20 and "Active" in line)
    lines[at] = f"{lines[at][:50]}\n"
    result = ibdoctor.check(anonymize(save("".join(lines)))[0])
    assert (result.complete, [finding.rule for finding in result.findings if finding.severity != "info"]) == (
        False,
        [],
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "-o DIR"),
        (["-o", "."], "not empty"),
        (["-o", "new", "--key", "new/key"], "keep it outside"),
        (["-o", "new", "--key", "empty"], "is empty"),
        (["--reveal", "--key", "unused"], "unused.names is missing"),
    ],
)
def test_refusals(cli, arguments, cause):
    Path("empty").touch()
    Path("unused").write_text("secret")
    done = cli("anonymize", DEMO / "ibstat.txt", *arguments)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == ["empty", "unused"]


def test_an_answer_of_prometheus_on_one_line_stays_partial(save, anonymize):
    answer = json.loads((DEMO / "prometheus-1.json").read_text()) | {"isPartial": True}
    result = ibdoctor.check(anonymize(save(json.dumps(answer, sort_keys=True)))[0])
    assert (result.complete, result.summary.gpus.total) == (False, 80)
