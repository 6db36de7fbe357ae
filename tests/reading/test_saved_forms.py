"""A file as people really save or paste it gives the same findings as the clean one."""

import bz2
import gzip
import io
import json
import lzma
import re
import shutil
import tarfile
import zipfile
from itertools import zip_longest

import pytest

import ibdoctor
from tests.bed import dumps, fabrics, hosts, ibdiagnet
from tests.bed.findings import CAPTURES, alarms, counts, essence, only


def faulty_db_csv():
    net = fabrics.two_tier(3, 2, 2, 2, ports=8)
    net.links["node002", 1].rate = "1xHDR"
    return ibdiagnet.db_csv(net, {("leaf03", 1): {"SymbolErrorCounter": 65535}})


SAMPLES = {
    **{
        f"{path.parent.name}/{path.name}": path.read_text()
        for path in sorted([*CAPTURES.glob("forms/*"), *CAPTURES.glob("faulty/*")])
        if path.name != "manifest.json"
    },
    "db_csv": faulty_db_csv(),
}


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


def tar(members, mode="w:gz"):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return stream.getvalue()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


UNRELATED = {"notes.txt": b"call Dave\n", "photo.jpg": b"\xff\xd8\xff\xe0\0\x10JFIF\0\0\0"}
PUTTY = "=~=~=~=~=~=~=~=~=~=~=~= PuTTY log 2026.01.15 10:00:00 =~=~=~=~=~=~=~=~=~=~=~=\nlogin as: root\n"
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-le"),
    "stray bytes": lambda text: b"# \xff\xfe\x81\n" + text.encode(),
    "tabs to spaces": lambda text: text.expandtabs(),
    "tabs lost": lambda text: text.replace("\t", ""),
    "edges trimmed": each_line(str.strip),
    "no last newline": str.rstrip,
    "colour": each_line(lambda line: f"\x1b[01;32m{line}\x1b[0m\x1b[K"),
    "putty": lambda text: f"{PUTTY}[root@head ~]# run\n{text}[root@head ~]# ",
    "standard error": lambda text: text.replace(
        "\n", "\nibwarn: [12] ib_vendor_call_via: route has no GRH\n", 3
    ),
    "mail": lambda text: "Hi, here it is:\n\n" + each_line(lambda line: f"> > {line}")(text),
    "curly quotes": lambda text: re.sub(
        r"'(.*?)'", "\u2018\\1\u2019", re.sub(r'"(.*?)"', "\u201c\\1\u201d", text)
    ),
    "cat -n": lambda text: "".join(f"{n:6}\t{line}\n" for n, line in enumerate(text.splitlines(), 1)),
    **{
        f"after {prefix}": each_line(lambda line, prefix=prefix: prefix + line)
        for prefix in (
            "09:00:07: ",
            "Mar 10 09:00:07 ",
            "[2026-03-10 09:00:07.123] ",
            "[Tue Mar 10 09:00:07.123 2026] ",
            "2026-03-10T09:00:07.1234567Z ",
            "2026-03-10T09:00:07.123456Z 00O ",
            "check\tRun tools\t2026-03-10T09:00:07.1234567Z ",
            "Mar 10 09:00:07 head bash[812]: ",
            "2026-03-10T09:00:07+0100 head bash[812]: ",
            "1773133207.25 ",
            "[  812.123456] ",
        )
    },
    "gz": lambda text: gzip.compress(text.encode()),
    "bz2": lambda text: bz2.compress(text.encode()),
    "bz2, fastest": lambda text: bz2.compress(text.encode(), 1),
    "xz": lambda text: lzma.compress(text.encode()),
    "tar": lambda text: tar(UNRELATED | {"../../dump": text.encode()}),
    "zip in tar": lambda text: tar({"a.zip": zipped(UNRELATED | {"/etc/dump": text.encode()})}),
}


def ids(result):
    return (
        result.complete,
        counts(result),
        [(f.id, f.severity) for f in result.findings],
        [c.status for c in result.checks],
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("sample", SAMPLES)
def test_same_findings(check, sample, form):
    assert ids(check(FORMS[form](SAMPLES[sample]))) == ids(check(SAMPLES[sample]))


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_tools_own_output_has_no_unread_line(check, sample):
    assert [source.first_unread_text for source in check(SAMPLES[sample]).sources] == [None]


def test_every_form_of_a_topology_gives_the_same_fabric(check):
    results = [check(text) for name, text in SAMPLES.items() if re.search("iblinkinfo|ibnetdiscover", name)]
    assert len(results) == 6 and {(counts(r), *(f.id for f in alarms(r))) for r in results} == {
        ((6, 16, 31), "link-degraded-8b9c1838d5e1", "tree-missing-uplink-48edd5e9b103")
    }


def test_several_commands_pasted_into_one_file_in_any_order(check):
    texts = [text for name, text in SAMPLES.items() if name.startswith("faulty") and "-2" not in name]
    pasted = ["".join(f"admin@head:~$ run\n{text}" for text in order) for order in (texts, texts[::-1])]
    assert essence(check(pasted[0])) == essence(check(pasted[1])) == essence(check(*texts))


def test_the_stored_captures_open():
    assert ibdoctor.check(CAPTURES / "healthy").status == "ok"
    rules = [finding.rule for finding in alarms(ibdoctor.check(CAPTURES / "faulty"))]
    assert rules == ["link-flapping", "link-degraded", "link-errors", "tree-missing-uplink"]


@pytest.mark.parametrize("style", ["interleaved", "blocks"])
def test_pdsh_and_clush(check, style):
    net = fabrics.one_switch(3)
    net.devices["node002"].firmware = (20, 31, 1014)
    outputs = {
        name: hosts.sample(name, hosts.adapter_files(net.devices[name])).splitlines()[1:]
        for name in net.named("node")
    }
    if style == "interleaved":
        rows = zip_longest(*([f"{name}: {line}" for line in lines] for name, lines in outputs.items()))
        text = "\n".join(line for row in rows for line in row)
    else:
        text = "".join(
            f"{'-' * 15}\n{name}\n{'-' * 15}\n" + "\n".join(lines) + "\n" for name, lines in outputs.items()
        )
    assert only(check(text), "firmware-mismatch").ends[0].host == "node002"


@pytest.mark.parametrize("dump", [dumps.ibnetdiscover, dumps.iblinkinfo, ibdiagnet.db_csv])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ('a "b" #c: d, (e)', "utf-8"),
        ("  padded ", "utf-8"),
        ("机房一号交换机", "utf-8"),
        ("机房一号交换机", "gbk"),
        ("salle-été-01", "latin-1"),
    ],
)
def test_awkward_names(check, dump, name, encoding):
    net = fabrics.two_tier()
    net.devices["leaf02"].description, net.links["leaf02", 1].rate = name, "1xHDR"
    assert only(check(dump(net).encode(encoding)), "link-degraded").ends[0].name == name.strip()


@pytest.mark.parametrize(
    ("sample", "old", "new"),
    [
        ("faulty/ibqueryerrors-1.txt", "[SymbolErrorCounter", "[NewCounter == 7] [SymbolErrorCounter"),
        ("faulty/ibstat.txt", "\t\tBase lid", "\t\tEffective speed: 200\n\t\tBase lid"),
        ("forms/iblinkinfo.txt", "53.125 Gbps", "undefined (8)"),
        ("forms/iblinkinfo.txt", "53.125 Gbps", "10.0 Gbps (FDR10)"),
        ("forms/iblinkinfo.txt", "53.125 Gbps", "2.5 Gbps"),
    ],
)
def test_forms_that_broke_other_tools(check, sample, old, new):
    assert old in SAMPLES[sample]
    assert ids(check(SAMPLES[sample].replace(old, new))) == ids(check(SAMPLES[sample]))


def test_a_manifest_may_quote_a_tool_s_warning(tmp_path):
    manifest = shutil.copytree(CAPTURES / "healthy", tmp_path / "capture") / "manifest.json"
    note = "vendstat failed: ibwarn: [41] mad_rpc: _do_madrpc failed; dport (Lid 3)"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"notes": [note]}, indent=2))
    result = ibdoctor.check(manifest.parent)
    assert (result.status, result.notes) == ("ok", (note,))


def test_a_capture_is_whole_as_a_baseline():
    assert not [
        note
        for note in ibdoctor.check(CAPTURES / "faulty", baseline=CAPTURES / "healthy").notes
        if "baseline" in note
    ]


@pytest.mark.parametrize(
    "date",
    [
        "Thu Jan 15 13:0%d:00 UTC 2026",
        "Thu Jan 15 01:0%d:00 PM UTC 2026",
        "Thu 15 Jan 2026 01:0%d:00 PM UTC",
        "Thu, 15 Jan 2026 13:0%d:00 +0000",
        "2026-01-15 13:0%d:00",
    ],
)
def test_dates_as_locales_print_them(check, date):
    net = fabrics.one_switch()
    result = check(
        *(
            dumps.ibqueryerrors(net, {("leaf01", 1): {"PortRcvErrors": 10 + 900 * n}}, date % n)
            for n in (0, 1)
        )
    )
    assert (
        "900 receive errors in 60 s" in only(result, "link-errors").title
        and "T13:01:00" in result.captured_at
    )


def test_clush_lines_with_a_set_of_hosts(check):
    result = check("node[001-003,005]: MLNX_OFED_LINUX-5.8-1.0.1.1:\nnode004: MLNX_OFED_LINUX-5.4-3.1.0.0:\n")
    assert [end.name for end in only(result, "driver-mismatch").ends] == ["node004"]


def test_a_perfquery_baseline_is_matched_by_lid(check):
    before = SAMPLES["forms/perfquery.txt"].replace("65535", "10")
    result = check(
        before.replace("....10", "....900"), SAMPLES["faulty/ibnetdiscover.txt"], baseline=[before]
    )
    assert any("leaf03 port 2" in f.title and "890 symbol errors" in f.title for f in alarms(result))


def test_iblinkinfo_before_1_5_9_lists_switches_only(check):
    net = fabrics.two_tier(rate="4xQDR")
    net.links["node011", 1].rate = "1xQDR"
    text = dumps.iblinkinfo(net).partition("CA: ")[0].replace("Switch: ", "Switch ")
    result = check(text.replace("/  LinkUp", " / LinkUp"))
    assert (result.complete, counts(result)) == (True, (10, 48, 96))
    assert [(end.name, end.port) for end in only(result, "link-degraded").ends] == [
        ("leaf02", 3),
        ("node011 mlx5_0", 1),
    ]
