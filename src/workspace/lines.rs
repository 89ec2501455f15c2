//! Reading a range of lines from a file of any size, in flat memory.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use tokio_util::sync::CancellationToken;

use super::access::open_regular;
use crate::config::files::sniff;
use crate::text;

const LONGEST_LINE: usize = 4000;
/// Past the range, lines are counted only in files up to this size.
const COUNTED_BYTES: u64 = 64 << 20;

/// Consecutive lines of a text.
#[derive(Debug, Default)]
pub struct Excerpt {
    /// With `\n` line ends.
    pub text: String,
    /// The number of the first line, from 1.
    pub first: u64,
    pub count: u64,
    /// How many lines the whole text has. `None` where it is too large to count.
    pub total: Option<u64>,
}

impl Excerpt {
    pub fn last(&self) -> u64 {
        (self.first + self.count).saturating_sub(1)
    }

    pub fn is_whole(&self) -> bool {
        self.total == Some(self.count)
    }
}

/// At most `limit` lines from line `first`, in at most about `budget` bytes.
pub fn read_file(
    path: &Path,
    first: u64,
    limit: u64,
    budget: usize,
    cancel: &CancellationToken,
) -> io::Result<Excerpt> {
    let mut file = open_regular(path)?;
    let size = file.metadata()?.len();
    let mut sample = Vec::new();
    file.by_ref().take(1 << 20).read_to_end(&mut sample)?;
    let binary = || io::Error::other(format!("it is a binary file of {}", text::size(size)));
    let (encoding, bom) = sniff(&sample).ok_or_else(binary)?;
    file.seek(io::SeekFrom::Start(bom as u64))?;
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding((encoding != UTF_8).then_some(encoding))
        .bom_sniffing(false)
        .build(file);
    let source = BufReader::with_capacity(1 << 16, decoded);
    read(source, first, limit, budget, size <= COUNTED_BYTES, cancel)
}

/// Like `read_file`, for any source of UTF-8. With `count_all` it reads on to learn the total.
pub fn read(
    mut source: impl BufRead,
    first: u64,
    limit: u64,
    budget: usize,
    count_all: bool,
    cancel: &CancellationToken,
) -> io::Result<Excerpt> {
    let mut excerpt = Excerpt { first, ..Excerpt::default() };
    let mut number = 0;
    let mut line = Vec::new();
    let mut full = false;
    // Asking for a single line is the way to see more of a long one.
    let longest = if limit == 1 { budget } else { LONGEST_LINE.min(budget / 2) };
    while !source.fill_buf()?.is_empty() {
        if cancel.is_cancelled() || (full && !count_all) {
            return Ok(excerpt);
        }
        number += 1;
        if number < first || full {
            source.skip_until(b'\n')?;
            continue;
        }
        line.clear();
        source.by_ref().take(longest as u64).read_until(b'\n', &mut line)?;
        let rest = if line.ends_with(b"\n") { 0 } else { source.skip_until(b'\n')? };
        let mut shown = String::from_utf8_lossy(&line).replace("\r\n", "\n");
        if rest > 0 {
            shown += &format!(" [line cut: {rest} more bytes]\n");
        }
        full = excerpt.count > 0 && excerpt.text.len() + shown.len() > budget;
        if !full {
            excerpt.text += &shown;
            excerpt.count += 1;
            full = excerpt.count == limit;
        }
    }
    Ok(Excerpt { total: Some(number), ..excerpt })
}
