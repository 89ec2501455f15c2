//! A message a line, over a process's standard streams.

use std::io;

use rmcp::RoleClient;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::mcp::mend;
use crate::protocol::MAX_INPUT_BYTES;
use crate::sys::process::{PipeReader, PipeWriter};

const BUFFER_BYTES: usize = 1 << 16;

pub fn over_pipes(output: PipeReader, input: PipeWriter) -> impl Transport<RoleClient> {
    let (writer, reader) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(mend_lines(output, writer));
    AsyncRwTransport::new_client(reader, input).with_max_line_length(MAX_INPUT_BYTES)
}

/// A line over the limit is passed on in pieces and as it is, for the reader to refuse.
async fn mend_lines(output: PipeReader, mut writer: DuplexStream) -> io::Result<()> {
    let mut output = BufReader::new(output);
    let mut starts_line = true;
    loop {
        let mut piece = Vec::new();
        if (&mut output).take(MAX_INPUT_BYTES as u64).read_until(b'\n', &mut piece).await? == 0 {
            return Ok(());
        }
        let ends_line = piece.ends_with(b"\n");
        if starts_line && ends_line {
            let line = String::from_utf8_lossy(&piece);
            writer.write_all(mend::message(line.trim_end()).as_bytes()).await?;
            writer.write_all(b"\n").await?;
        } else {
            writer.write_all(&piece).await?;
        }
        starts_line = ends_line;
    }
}
