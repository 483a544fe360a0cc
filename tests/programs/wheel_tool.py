"""Makes and checks wheels for the tests of `fatrt prune`.

make WHEEL STYLE NAME=FILE...   packs the files; STYLE is a list of words, which `make` explains
compare OLD NEW                 checks NEW, and prints the names of the members that differ
installed DIRECTORY             checks the RECORD of a wheel that was unpacked there
"""

import base64
import csv
import hashlib
import io
import pathlib
import sys
import zipfile

INFO = "work-1.0.dist-info/"
RECORD = INFO + "RECORD"
DESCRIPTOR_FLAG = 8


def fields(data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return ["sha256=" + digest, str(len(data))]


def record_text(files, quotes_all, ending):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL
    rows = [[name, *fields(data)] for name, data in files] + [[RECORD, "", ""]]
    csv.writer(text, quoting=quoting, lineterminator=ending).writerows(rows)
    return text.getvalue().encode()


class Pipe(io.BytesIO):
    """A file that cannot seek, for which zipfile writes data descriptors."""

    def seek(self, *_):
        raise OSError


def make(path, style, *members):
    files = [(n, pathlib.Path(f).read_bytes()) for n, f in (m.split("=") for m in members)]
    files.append((INFO + "METADATA", b"Metadata-Version: 2.1\nName: work\nVersion: 1.0\n"))
    files.append((INFO + "WHEEL", b"Wheel-Version: 1.0\nTag: py3-none-any\n"))
    if "many" in style:
        files += [(f"work/{i}", b"") for i in range(1 << 16)]
    text = record_text(files, "quoted" in style, "\r\n" if "crlf" in style else "\n")
    if "unlisted" not in style:
        files.insert(0 if "record-first" in style else len(files), (RECORD, text))
    if "signed" in style:
        files += [(RECORD + ".jws", b"{}"), (RECORD + ".p7s", b"0")]
    if "zip64" in style:
        zipfile.ZIP64_LIMIT = 0
    out = Pipe() if "streamed" in style else io.BytesIO()
    with zipfile.ZipFile(out, "w") as wheel:
        wheel.comment = b"a comment"
        for i, (name, data) in enumerate(files):
            member = zipfile.ZipInfo(name, (2021, 3, 14, 2, 30, i % 30 * 2))  # no time in New York
            member.external_attr = (0o100755 if i % 2 else 0o100640) << 16
            wheel.writestr(member, data, 0 if "stored" in style else zipfile.ZIP_DEFLATED)
        if "reversed" in style:
            wheel.filelist.reverse()
    pathlib.Path(path).write_bytes(out.getvalue())


def check_record(text, read):
    """It must be what the same writer gives for the files as they are now."""
    names = [row[0] for row in csv.reader(io.StringIO(text.decode(), newline=""))]
    files = [(name, read(name)) for name in names if name != RECORD]
    assert text == record_text(files, b'"sha256' in text, "\r\n" if b"\r" in text else "\n")


def facts(member):
    return member.filename, member.date_time, member.external_attr, member.compress_type


def compare(old_path, new_path):
    with zipfile.ZipFile(old_path) as old, zipfile.ZipFile(new_path) as new:
        kept = [m for m in old.infolist() if not m.filename.startswith(RECORD + ".")]
        assert [facts(m) for m in kept] == [facts(m) for m in new.infolist()]
        assert not any(m.flag_bits & DESCRIPTOR_FLAG for m in new.infolist())
        assert old.comment == new.comment
        check_record(new.read(RECORD), new.read)
        for mark in b"\r\n", b'"':
            assert old.read(RECORD).count(mark) == new.read(RECORD).count(mark)
        print(*sorted(m.filename for m in kept if m.CRC != new.getinfo(m.filename).CRC), sep="\n")


def installed(directory):
    root = pathlib.Path(directory)
    check_record((root / RECORD).read_bytes(), lambda name: (root / name).read_bytes())


{"make": make, "compare": compare, "installed": installed}[sys.argv[1]](*sys.argv[2:])
