//! Files that are not plain lines of text, and names that are not plain words.

use serde_json::{Value, json};

use crate::support::*;

const NOTEBOOK: &str = r##"{
 "cells": [
  {
   "cell_type": "code",
   "execution_count": 1,
   "id": "a",
   "metadata": {"scale": 1.50},
   "outputs": [{"data": {"image/png": "QUJD", "text/plain": ["<Figure>"]}}],
   "source": [
    "name = \"a\"\n",
    "plot(name)"
   ]
  },
  {"cell_type": "markdown", "id": "b", "metadata": {}, "source": "# End"}
 ],
 "metadata": {"language": "python"},
 "nbformat": 4,
 "nbformat_minor": 5
}
"##;

fn with_notebook() -> Site {
    let site = Site::new();
    site.write("n.ipynb", NOTEBOOK);
    site
}

#[test]
fn a_notebook_reads_as_cells() {
    let cells = "<<< cell 1: code >>>\nname = \"a\"\nplot(name)\n<<< output >>>\n\
        <Figure> [image/png]\n<<< cell 2: markdown >>>\n# End\n[A notebook";
    has(&with_notebook().act([read("n.ipynb")])[0], cells);
}

#[test]
fn an_edit_of_a_cell_changes_only_its_source() {
    let site = with_notebook();
    has(&site.act([edit("n.ipynb", "\"a\"\nplot", "\"b\"\ndraw")])[0], "at lines 2-3.");
    let expected = NOTEBOOK.replace(r#"\"a\""#, r#"\"b\""#).replace("plot", "draw");
    assert_eq!(site.read("n.ipynb"), expected);
}

#[test]
fn cells_can_be_added_and_removed() {
    let site = with_notebook();
    site.act([edit("n.ipynb", "<<< cell 2: markdown >>>\n# End", "<<< cell: code >>>\na\nb")]);
    let notebook: Value = serde_json::from_str(&site.read("n.ipynb")).unwrap();
    let [_, added] = &notebook["cells"].as_array().unwrap()[..] else { panic!("{notebook}") };
    assert_eq!((&added["source"], &added["outputs"]), (&json!(["a\n", "b"]), &json!([])));
    assert_eq!(added["id"].as_str().unwrap().len(), 8);
}

#[test]
fn a_notebooks_outputs_cannot_be_edited() {
    let site = with_notebook();
    has(&site.act([edit("n.ipynb", "<Figure>", "Done")])[0], "outputs cannot be edited");
    assert_eq!(site.read("n.ipynb"), NOTEBOOK);
}

#[test]
fn a_notebooks_metadata_is_edited_as_json() {
    let site = with_notebook();
    site.act([edit("n.ipynb", "\"python\"", "\"julia\"")]);
    assert_eq!(site.read("n.ipynb"), NOTEBOOK.replace("python", "julia"));
}

#[test]
fn a_pdf_is_refused_with_the_way_to_its_text() {
    let site = Site::new();
    site.write("a b.pdf", "%PDF-1.4\n1 0 obj\n");
    has(&site.act([read("a b.pdf")])[0], "pdftotext -layout 'a b.pdf' -");
}

#[test]
fn a_file_with_only_carriage_returns_has_lines() {
    let site = Site::new();
    site.write("f", "one\rtwo\rthree\r");
    let search = call("grep_search", json!({"query": "^two$"}));
    let results = site.act([read("f"), search, edit("f", "two\nthree", "2\n3\n4")]);
    assert_eq!(results, ["one\ntwo\nthree\n", "f:2:two", "Edited f (+3 -2) at lines 2-4."]);
    assert_eq!(site.read("f"), "one\r2\r3\r4\r");
}

#[test]
fn a_long_file_gives_an_outline_and_little_text() {
    let body = "    total = total + something_else\n".repeat(48);
    for (name, opening) in [("a.py", "def fN():"), ("a.rb", "def fN"), ("a.md", "## Part N")] {
        let site = Site::new();
        let heading = |index: usize| opening.replace('N', &index.to_string());
        let parts: Vec<String> =
            (0..71).map(|index| format!("{}\n{body}\n", heading(index))).collect();
        site.write(name, parts.concat());
        let result = &site.act([read(name)])[0];
        has_all(result, &["of 3550; go on", &format!("\n3501: {}", heading(70))]);
        assert!(result.len() < 10_000, "{name}: {} bytes", result.len());
    }
}

#[test]
fn brackets_in_a_glob_match_a_folder_of_that_name() {
    let site = Site::new();
    for path in ["routes/[slug]/a.ts", "routes/s/a.ts", "routes/[user-id]/b.ts"] {
        site.write(path, "x");
    }
    for (glob, found) in [
        ("routes/[slug]/*.ts", "routes/[slug]/a.ts"),
        ("routes/[slug]/[ab].*", "routes/[slug]/a.ts"),
        ("**/[user-id]/*", "routes/[user-id]/b.ts"),
        ("routes/[st]/*", "routes/s/a.ts"),
    ] {
        let results = site.act([
            call("file_search", json!({"query": glob})),
            call("grep_search", json!({"query": "x", "glob": glob})),
        ]);
        assert_eq!(results, [found.to_owned(), format!("{found}:1:x")]);
    }
}

#[test]
fn a_name_in_another_unicode_form_is_offered() {
    let site = Site::new();
    site.write("cafe\u{301}/a", "x");
    let results = site.act([
        read("caf\u{e9}/a"),
        edit("caf\u{e9}/a", "x", "y"),
        call("delete_file", json!({"path": "caf\u{e9}/a"})),
        call("list_dir", json!({"path": "caf\u{e9}"})),
        call("grep_search", json!({"query": "x", "path": "caf\u{e9}"})),
    ]);
    has_each(&results, &[r#"Did you mean "cafe\u0301"#; 5]);
}
