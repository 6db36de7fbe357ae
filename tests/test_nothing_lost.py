"""No command writes over its input, and bad input gives one clear error."""

import io
import zipfile
from pathlib import Path

import pytest

import ibdoctor
from tests.bed import dumps, fabrics, opensm
from tests.bed.findings import only, ports

NET = fabrics.two_tier()
HEADER = "From,From port,To,To port,Note\n"


@pytest.mark.parametrize(
    "command",
    [
        "check new --baseline old -o old/links.txt",
        "check new --baseline old -o link/links.txt",
        "check new -o new/notes.txt",
        "check new --node-name-map names.txt -o names.txt",
        "scan --sm-log names.txt -o names.txt",
        "export names new --node-name-map names.txt -o names.txt",
        *(f"export {what} new -o new/links.txt" for what in ("slurm", "plan", "graphml", "names")),
    ],
)
def test_no_output_replaces_an_input(cli, command):
    for folder in map(Path, ("old", "new")):
        folder.mkdir()
        (folder / "links.txt").write_text(dumps.ibnetdiscover(NET))
        (folder / "notes.txt").write_text("call the vendor\n")
    Path("link").symlink_to("old")
    Path("names.txt").write_text("# none yet\n")
    before = Path(command.split()[-1]).read_text()
    run = cli(*command.split())
    assert run.returncode == 2 and "one of the inputs" in run.stderr
    assert Path(command.split()[-1]).read_text() == before


def corrupt_workbook(cli):
    cli("plan", "--nodes", 8, "--ports", 8, "-o", "good.xlsx")
    data = bytearray(Path("good.xlsx").read_bytes())
    sheet = zipfile.ZipFile(io.BytesIO(data)).getinfo("xl/worksheets/sheet1.xml")
    data[sheet.header_offset + 60 : sheet.header_offset + 90] = b"\xff" * 30
    return bytes(data)


@pytest.mark.parametrize(
    ("option", "make", "cause"),
    [
        ("--plan", corrupt_workbook, "not a readable xlsx"),
        (
            "--plan",
            lambda cli: f'{HEADER}node001,1,leaf01,1,"3 m\nnode002,1,leaf01,2,\n'.encode(),
            "row 2: a quote",
        ),
        ("--config", lambda cli: b"[errors]\nlifetime = " + b"9" * 5000, "far too long"),
        ("--config", lambda cli: b"[flaps]\ndrops = " + b"9" * 400, "flaps.drops"),
    ],
)
def test_a_bad_side_file_gives_one_clear_error(cli, save, option, make, cause):
    Path("side").write_bytes(make(cli))
    run = cli("check", save(dumps.ibnetdiscover(NET)), option, "side")
    assert (
        run.returncode == 2 and run.stderr.count("\n") == 1 and "side" in run.stderr and cause in run.stderr
    )


@pytest.mark.parametrize("paths", ["", [], [""], "a" * 5000, "a\0b"], ids=range(5))
def test_a_bad_path_is_our_error(paths):
    Path("dump.txt").write_text(dumps.ibnetdiscover(NET))
    with pytest.raises(ibdoctor.IbdoctorError) as error:
        ibdoctor.check(paths)
    assert len(str(error.value)) < 400


@pytest.mark.parametrize(
    "option", [[""], [".", "--baseline", ""], [".", "--config", "a" * 5000], [".", "-o", "a" * 5000 + ".txt"]]
)
def test_a_bad_path_on_the_command_line(cli, option):
    Path("dump.txt").write_text(dumps.ibnetdiscover(NET))
    run = cli("check", *option)
    assert run.returncode == 2 and not run.stdout and len(run.stderr) < 400


def test_two_hosts_with_one_name_stop_neither_a_plan_nor_show(check, cli, save):
    net = fabrics.one_switch(4)
    net.devices["node003"].description = "node002 mlx5_0"
    for name in ("node00{} mlx5_0", "node00{}"):
        plan = HEADER + "".join(f"{name.format(n)},1,leaf01,{n},\n" for n in range(1, 5))
        assert ("leaf01", 3) in ports(only(check(dumps.ibnetdiscover(net), plan=plan), "plan-mismatch"))
    shown = cli("show", "node002", save(dumps.ibnetdiscover(net))).stdout
    assert "leaf01 port 2" in shown and "leaf01 port 3" in shown


def test_show_finds_a_host_that_has_left(cli, save):
    net = fabrics.two_tier()
    before, log = dumps.ibnetdiscover(net, "Thu Jan  1 09:00:00 2026"), opensm.Log(net)
    log.bounce(30, "node003")
    log.entries.pop()
    net.remove("node003")
    now = dumps.ibnetdiscover(net, "Thu Jan  1 10:00:00 2026")
    for arguments in ([save(now, log.text())], [save(now, before)], [save(now), "--baseline", save(before)]):
        run = cli("show", "node003", *arguments)
        assert (
            run.returncode == 0 and "Not on the fabric now" in run.stdout and not run.stdout.startswith("OK")
        )
