"""What calamine does not tell of a sheet, from the XML inside the file. Places count from 0."""

import io
import re
import zipfile
import zlib
from functools import reduce
from xml.etree import ElementTree

type Place = tuple[int, int]

ERRORS = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def xlsx_cells(raw: bytes, name: str, *, numbers: bool) -> tuple[dict[Place, float], list[Place]]:
    """The cells' `numbers` as stored, if asked for, and the formulas that were never calculated."""
    if not (book := _part(raw, "xl/workbook.xml")):
        return {}, []
    sheets = {s.get("name"): s.attrib for s in ElementTree.fromstring(book).iterfind(".//{*}sheet")}
    links = ElementTree.fromstring(_part(raw, "xl/_rels/workbook.xml.rels"))
    link = next(value for key, value in sheets[name].items() if key.endswith("}id"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[link]
    sheet = _part(raw, target[1:] if target.startswith("/") else f"xl/{target}")
    stored, results = {}, {}
    needed = numbers or re.search(rb"<(?:\w+:)?f[ >/]", sheet)
    for _, cell in ElementTree.iterparse(io.BytesIO(sheet)) if needed else ():
        if cell.tag.endswith("}c") and (at := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))):
            place = int(at[2]) - 1, reduce(lambda j, a: 26 * j + ord(a) - 64, at[1], 0) - 1
            value, is_number = cell.findtext(cell.tag[:-1] + "v"), cell.get("t", "n") == "n"
            if cell.find(cell.tag[:-1] + "f") is not None:
                results[place] = value if is_number or value is None else "text"
            if value and is_number and numbers:
                stored[place] = float(value)
            cell.clear()
    # XlsxWriter stores 0 for every result, and asks for a calculation on opening.
    dummy = re.search(rb'fullCalcOnLoad="(?:1|true)"', book) and set(results.values()) == {"0"}
    return stored, [place for place, value in results.items() if dummy or not value]


def ods_merges(raw: bytes, name: str) -> list[tuple[Place, Place]] | None:
    """The first and last cell of each merged column in an OpenDocument sheet; else None."""
    if not (content := _part(raw, "content.xml")):
        return None
    merges, i = [], 0
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table") if b"spanned" in content else ()
    sheets = (table for table in tables if table.get(f"{_TABLE}name") == name)
    for row in (row for sheet in sheets for row in sheet.iter(f"{_TABLE}table-row")):
        j = 0
        for cell in row:
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                merges.append(((i, j), (i + height - 1, j)))
            j += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        i += int(row.get(f"{_TABLE}number-rows-repeated", 1))
    return merges


def _part(raw: bytes, path: str) -> bytes:
    """A file inside the archive; nothing if there is no such file, or no archive."""
    if not raw.startswith(b"PK"):
        return b""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        return archive.read(path) if path in archive.namelist() else b""
