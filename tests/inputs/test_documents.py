import io
import zipfile

from tiebreak.inputs import read_items
from tiebreak.review.items import Item

OFFICE = "http://schemas.openxmlformats.org"


def pdf(*pages, field=None):
    """A page for each text. `field` is the value typed into a form on the last one."""

    def stream(text, keys=""):
        body = f"BT /F 12 Tf 5 5 Td ({text}) Tj ET" if text else ""
        return f"<<{keys}/Length {len(body)}>>stream\n{body}\nendstream"

    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{'/AcroForm<</Fields[3 0 R]>>' if field else ''}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<</Subtype/Widget/FT/Tx/T(f)/V({field})/F 4/Rect[0 90 200 110]/AP<</N 4 0 R>>>>",
        stream(field, f"/Subtype/Form/BBox[0 0 200 20]{font}"),
    ]
    for text in pages:
        keys = f"/Contents {len(objects) + 2} 0 R{'/Annots[3 0 R]' if field else ''}"
        objects += [f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{font}{keys}>>", stream(text)]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF"


def docx(body, footnote):
    def link(kind, target):
        return (
            f'<Relationships xmlns="{OFFICE}/package/2006/relationships"><Relationship Id="r1" '
            f'Type="{OFFICE}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
            "</Relationships>"
        )

    space = f'xmlns:w="{OFFICE}/wordprocessingml/2006/main"'
    note = f'<w:footnote w:id="1">{paragraph(footnote)}</w:footnote>'
    members = {
        "_rels/.rels": link("officeDocument", "word/document.xml"),
        "word/_rels/document.xml.rels": link("footnotes", "footnotes.xml"),
        "word/document.xml": f"<w:document {space}><w:body>{body}</w:body></w:document>",
        "word/footnotes.xml": f"<w:footnotes {space}>{note}</w:footnotes>",
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, xml in members.items():
            archive.writestr(name, xml)
    return file.getvalue()


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text):
    return f"<w:p>{run(text)}</w:p>"


def test_each_file_is_an_item_named_by_its_path(tmp_path, save, read):
    save("b/code.py", "print('é')\r\n".encode("utf-16"))
    save("a.txt", "The café’s fee is £5.".encode("cp1252"))
    save("c.pdf", pdf("One", "Two"))
    assert read(tmp_path) == [
        Item("a.txt", question="The café’s fee is £5."),
        Item("b/code.py", question="print('é')"),
        Item("c.pdf", question="One\n\nTwo"),
    ]
    assert read(tmp_path, "output", prompt="file")[0] == Item(
        "a.txt", prompt="a.txt", output="The café’s fee is £5."
    )


def test_a_word_file_keeps_its_tables_footnotes_and_accepted_changes(save, read):
    rows = [("Service", "Fee"), ("Hosting", "£400")]
    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    changed = "<w:del><w:r><w:delText>30</w:delText></w:r></w:del>" + f"<w:ins>{run(60)}</w:ins>"
    body = (
        f"<w:p><w:moveFrom>{run('Moved away. ')}</w:moveFrom>"
        f'{run("Pay in ")}{changed}{run(" days.")}<w:r><w:footnoteReference w:id="1"/></w:r></w:p>'
        f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"
    )
    [item] = read(save("terms.docx", docx(body, "Working days.")))
    assert item.question == (
        "Pay in 60 days.[footnote 1]\nService | Fee\nHosting | £400\n[footnote 1] Working days."
    )


def test_what_was_typed_into_a_pdf_form_is_read(save, read):
    [item] = read(save("form.pdf", pdf("Amount:", field="4,200")))
    assert sorted(item.question.split()) == ["4,200", "Amount:"]


def test_documents_that_would_be_reviewed_in_part_are_reported(tmp_path, save, read, refusal):
    save("fine.txt", "Fine.")
    for name in ("broken.pdf", "broken.docx", "old.doc", "empty.txt"):
        save(name, "")
    save("scan.pdf", pdf("One", "", "Three"))
    message = refusal(tmp_path)
    assert "scan.pdf: no text on page 2" in message
    assert "broken.pdf: the PDF is damaged" in message
    assert "broken.docx: the DOCX file is damaged" in message
    assert "old.doc: .doc files are not read" in message
    assert "empty.txt: the question is empty" in message
    failed = [item.id for item in read(tmp_path, skip_invalid=True) if item.problem]
    assert failed == ["broken.docx", "broken.pdf", "empty.txt", "old.doc", "scan.pdf"]


def test_hidden_ignored_and_linked_files_are_not_sent(tmp_path, save):
    save(".gitignore", "*.txt\n")
    save("repo/.git/info/exclude", "mine.txt\n")
    save("repo/.gitignore", "*.log\n/src/build/\n")
    save("repo/src/sub/.gitignore", "\ufeffkeys.json\r\n!kept.log\r\n")
    sent = ["keys.json", "main.txt", "sub/build/a.txt", "sub/kept.log"]
    for name in (*sent, ".env", ".aws/config", "a.log", "build/a.txt", "mine.txt", "sub/keys.json"):
        save(f"repo/src/{name}", "text")
    save("repo/src/logo.png", b"\x89PNG\r\n\x1a\n" + bytes(200))
    source = tmp_path / "repo/src"
    (source / "inside.txt").symlink_to(".env")
    (source / "outside").symlink_to(save("private/a.md", "text").parent)

    dataset = read_items(source)
    assert [item.id for item in dataset] == sent
    assert "Skipped as links: 'inside.txt', 'outside'." in dataset.notes
    assert "Skipped as not text: 'logo.png'." in dataset.notes


def test_an_ignored_folder_is_read_when_asked_for_by_name(tmp_path, save, read):
    save(".gitignore", "data/\n*.key\n")
    save("data/a.txt", "text")
    save("data/a.key", "text")
    assert [item.id for item in read(tmp_path / "data")] == ["a.txt"]


def test_a_folder_with_nothing_to_send_says_why(tmp_path, save, refusal):
    save(".env", "text")
    assert "holds no items. Skipped as hidden: '.env'." in refusal(tmp_path)
