"""What loggers, CI systems and grep put before each line."""

import re
from collections import Counter

_DAY = (
    r"(?:[A-Z][a-z]{2},? )?"
    r"(?:[A-Z][a-z]{2} [ \d]?\d(?:,? \d{4})? |\d{1,4}[-/.]\d\d?(?:[-/.]\d{1,4})?(?:[T_-]|,? ))"
)
_ZONE = r"(?:Z| ?[-+]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,2}[SD]?T)\b)"
_TIME = rf"(?:{_DAY})?\d\d?:\d\d:\d\d(?:[.,:]\d{{1,9}})?(?: ?[AP]M)?{_ZONE}?|\d{{10}}(?:\.\d{{1,9}})?"
# opensm.log's own stamp goes on with its microseconds, and what `date` prints with a zone or a year.
_NO_PREFIX = r"\d{6} |(?:[AP]M )?(?:[-+\w]{2,5} ?)?(?:[-+]?\d{4})? *$"
_STAMP = (
    rf"[\[(](?:(?:{_TIME})(?: \d{{4}})?| *\d+\.\d{{3,6}})[\])]:?"
    rf"|(?:{_TIME})(?::(?= )|(?= (?!{_NO_PREFIX})))"
)
_MAY_BE_STAMPED = r"\d:\d\d:\d\d.*\n.*\d:\d\d:\d\d(?! \d{6} )|^\W* *\d+\.\d{3}|^\W?\d{10}\b"
_JOB = r"(?:[^\t\n]{1,80}\t[^\t\n]{1,80}\t(?=\d{4}-\d\d-\d\dT))?"  # GitHub's job and step
_STREAM = r"(?: \d\d[OE](?= )| std(?:out|err) [FP](?= )| [|>-](?= ))?"  # GitLab's, and a container's
_TAG = r" \S+ [\w./@-]+"  # syslog's host and program
_NUMBER = r"(?: {0,5}\d{1,6}\t|\d{1,9}[:-])"  # cat -n and grep -n
_SAMPLE = 2**18


def find(text: str) -> re.Pattern[str] | None:
    """The prefix that this file's lines have, if they have one."""
    lines = [line for line in text[:_SAMPLE].split("\n") if line.strip("- ")]
    # Compiling the patterns takes longer than most files do to read.
    if re.search(_MAY_BE_STAMPED, text[:_SAMPLE]) or len(lines) == 1:
        stamp = rf"(?m)^{_JOB}(?:{_STAMP})"
        stamped = re.findall(rf"{stamp}({_TAG}(?=: ))?", text[:_SAMPLE])
        if len(stamped) >= min(3, len(lines)) > 0:
            # A tag with no process id looks like any label, unless most lines have it.
            tags = [re.escape(tag) for tag, n in Counter(stamped).items() if tag and 2 * n > len(stamped) > 2]
            tag = "|".join([rf"{_TAG}\[\d+\]", *tags])
            alone = rf"|^(?:{_TIME}):? ?$" if 5 * len(stamped) > 3 * len(lines) else ""  # on an empty line
            return re.compile(rf"{stamp}(?:(?:{tag}):)?{_STREAM} ?{alone}")
    if lines and all(
        re.match(_NUMBER, line) and not re.match(r"\d+:\d\d[:.]", line) for line in lines[:-1] or lines
    ):
        return re.compile(rf"(?m)^{_NUMBER}")
    return None
