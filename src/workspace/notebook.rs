//! A Jupyter notebook as text: each cell under a marker line, and the way back to its JSON.
//!
//! ```text
//! <<< cell 1: code >>>
//! print(1 + 1)
//! <<< output >>>
//! 2
//! ```

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::text;

/// What the model is told when it reads one.
pub const HOW_TO_EDIT: &str = "A notebook, as cells: edit this text. A line `<<< cell: code >>>` or \
    `<<< cell: markdown >>>` starts a new cell. Outputs cannot be edited";
/// What the model is told when it reads one that `Notebook::parse` does not take.
pub const WHY_JSON: &str = "This notebook is shown as it is stored, and not as cells: it is over \
    16 MiB, is not in notebook format 4, or has lines that look like cell markers";
const OUTPUT_MARKER: &str = "<<< output >>>";
const KINDS: [&str; 3] = ["code", "markdown", "raw"];
const LONGEST_OUTPUT: usize = 1500;

/// A notebook, with the JSON that it was read from.
pub struct Notebook<'a> {
    json: &'a str,
    list: &'a str,
    cells: Vec<Stored<'a>>,
    /// From format 4.5, every cell has an id.
    has_ids: bool,
}

/// A cell as it is shown.
#[derive(Default, PartialEq)]
struct Cell {
    /// From 1. A new cell has none.
    number: Option<usize>,
    kind: String,
    source: String,
    output: String,
}

/// A cell with its JSON, and the part of that which is its source.
struct Stored<'a> {
    cell: Cell,
    json: &'a str,
    source_json: &'a str,
}

#[derive(Deserialize)]
struct FileFields<'a> {
    #[serde(borrow)]
    cells: &'a RawValue,
    #[serde(default)]
    nbformat_minor: u32,
}

#[derive(Deserialize)]
struct CellFields<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(default)]
    outputs: Vec<Value>,
}

pub fn is_named_as_one(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ipynb")
}

impl<'a> Notebook<'a> {
    /// `None` if the file is no notebook, or has lines that would be taken for markers.
    pub fn parse(path: &Path, json: &'a str) -> Option<Self> {
        if !is_named_as_one(path) {
            return None;
        }
        let file: FileFields = serde_json::from_str(json).ok()?;
        let list = file.cells.get();
        let mut cells = Vec::new();
        for raw in serde_json::from_str::<Vec<&RawValue>>(list).ok()? {
            let fields: CellFields = serde_json::from_str(raw.get()).ok()?;
            let cell = Cell {
                number: Some(cells.len() + 1),
                kind: fields.cell_type,
                source: joined(&serde_json::from_str(fields.source.get()).ok()?),
                output: fields.outputs.iter().map(output_text).collect(),
            };
            cells.push(Stored { cell, json: raw.get(), source_json: fields.source.get() });
        }
        let notebook = Self { json, list, cells, has_ids: file.nbformat_minor >= 5 };
        let read_back = read_cells(&notebook.text()).ok()?;
        read_back.iter().eq(notebook.cells.iter().map(|stored| &stored.cell)).then_some(notebook)
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (index, Stored { cell, .. }) in self.cells.iter().enumerate() {
            text += &format!("<<< cell {}: {} >>>\n{}\n", index + 1, cell.kind, cell.source);
            if !cell.output.is_empty() {
                text += &format!("{OUTPUT_MARKER}\n{}", cell.output);
            }
        }
        text
    }

    /// The JSON with these cells. All but a changed source keeps its very bytes.
    pub fn with_text(&self, text: &str) -> Result<String, String> {
        let mut written = Vec::new();
        let mut used = HashSet::new();
        for cell in read_cells(text)? {
            let earlier = cell.number.filter(|number| used.insert(*number));
            let earlier = earlier.and_then(|number| self.cells.get(number.checked_sub(1)?));
            let earlier_output = earlier.map_or("", |stored| &stored.cell.output);
            if !cell.output.is_empty() && cell.output.trim_end() != earlier_output.trim_end() {
                return Err("outputs cannot be edited, or moved to another cell.".to_owned());
            }
            written.push(match earlier {
                Some(stored) if stored.cell.kind == cell.kind => self.changed_cell(stored, &cell),
                _ => self.new_cell(&cell),
            });
        }
        let inner = self.line_start(2);
        let cells = written.join(&format!(",{inner}"));
        let list = format!("[{inner}{cells}{}]", self.line_start(1));
        Ok(spliced(self.json, self.list, &list))
    }

    fn changed_cell(&self, stored: &Stored, cell: &Cell) -> String {
        let mut json = stored.json.to_owned();
        if cell.source != stored.cell.source {
            json = spliced(stored.json, stored.source_json, &self.laid_out(&source_of(cell), 3));
        }
        if cell.output.is_empty()
            && !stored.cell.output.is_empty()
            && let Ok(mut cleared) = serde_json::from_str::<Value>(&json)
        {
            cleared["outputs"] = json!([]);
            json = self.laid_out(&cleared, 2);
        }
        json
    }

    fn new_cell(&self, cell: &Cell) -> String {
        let mut fields = json!({"cell_type": cell.kind, "metadata": {}, "source": source_of(cell)});
        if cell.kind == "code" {
            fields["execution_count"] = Value::Null;
            fields["outputs"] = json!([]);
        }
        if self.has_ids {
            fields["id"] = json!(format!("{:08x}", fastrand::u32(..)));
        }
        fields.sort_all_objects();
        self.laid_out(&fields, 2)
    }

    /// One step of the file's indentation.
    fn indent(&self) -> &str {
        let second_line = self.json.lines().nth(1).unwrap_or_default();
        &second_line[..second_line.len() - second_line.trim_start().len()]
    }

    /// What comes before a value at this depth. In a file of one line, nothing does.
    fn line_start(&self, depth: usize) -> String {
        if self.indent().is_empty() {
            return String::new();
        }
        let ending = if self.json.contains("\r\n") { "\r\n" } else { "\n" };
        format!("{ending}{}", self.indent().repeat(depth))
    }

    fn laid_out(&self, value: &Value, depth: usize) -> String {
        let formatter = PrettyFormatter::with_indent(self.indent().as_bytes());
        let mut writer = serde_json::Serializer::with_formatter(Vec::new(), formatter);
        if value.serialize(&mut writer).is_err() {
            return value.to_string();
        }
        String::from_utf8_lossy(&writer.into_inner()).replace('\n', &self.line_start(depth))
    }
}

/// `whole` with `new` in the place of `part`, which is a slice of it.
fn spliced(whole: &str, part: &str, new: &str) -> String {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    let span: Range<usize> = start..start + part.len();
    [&whole[..span.start], new, &whole[span.end..]].concat()
}

fn source_of(cell: &Cell) -> Value {
    cell.source.split_inclusive('\n').collect()
}

/// A notebook holds text as a string, or as a list of lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        _ => text.as_str().unwrap_or_default().to_owned(),
    }
}

/// The start of an output's text, and the types of what else it has.
fn output_text(output: &Value) -> String {
    let mut shown = joined(&output["text"]) + &joined(&output["data"]["text/plain"]);
    if let Some(error) = output["ename"].as_str() {
        shown += &format!("{error}: {}", joined(&output["evalue"]));
    }
    let mut shown = text::clip(shown.trim_end(), LONGEST_OUTPUT).into_owned();
    for media_type in output["data"].as_object().into_iter().flat_map(|data| data.keys()) {
        if media_type != "text/plain" {
            shown += &format!(" [{media_type}]");
        }
    }
    shown + "\n"
}

/// The empty cell that a marker line starts.
fn marked_cell(line: &str) -> Option<Cell> {
    let (number, kind) = line.strip_prefix("<<< cell")?.strip_suffix(">>>")?.split_once(':')?;
    Some(Cell { number: number.trim().parse().ok(), kind: kind.trim().into(), ..Cell::default() })
}

fn read_cells(text: &str) -> Result<Vec<Cell>, String> {
    let mut cells: Vec<Cell> = Vec::new();
    let mut in_output = false;
    for line in text.split_inclusive('\n') {
        if let Some(cell) = marked_cell(line.trim_end()) {
            if !KINDS.contains(&cell.kind.as_str()) {
                return Err(format!("a cell is one of {KINDS:?}."));
            }
            cells.push(cell);
            in_output = false;
            continue;
        }
        match cells.last_mut() {
            None if line.trim().is_empty() => {}
            None => return Err("a notebook starts with `<<< cell: code >>>`.".to_owned()),
            Some(_) if line.trim_end() == OUTPUT_MARKER => in_output = true,
            Some(cell) if in_output => cell.output += line,
            Some(cell) => cell.source += line,
        }
    }
    for cell in &mut cells {
        if cell.source.ends_with('\n') {
            cell.source.pop();
        }
    }
    Ok(cells)
}
