//! As much of HTTP/1.1 as a proxy needs: a message's head, and where a request's body ends.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const LONGEST_HEAD: usize = 64 << 10;
/// Headers that are about one connection, and are not passed on to the next.
const HOP_BY_HOP: [&str; 4] =
    ["connection", "keep-alive", "proxy-connection", "proxy-authorization"];

/// The first line and the headers of a request or a response.
pub struct Head {
    pub first_line: String,
    headers: Vec<(String, Vec<u8>)>,
}

pub fn malformed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "malformed HTTP")
}

impl Head {
    pub fn new(first_line: String) -> Self {
        Self { first_line, headers: Vec::new() }
    }

    pub async fn read(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Self> {
        let first_line = read_line(from, LONGEST_HEAD).await?;
        let mut head = Self::new(String::from_utf8_lossy(&first_line).into_owned());
        let mut room = LONGEST_HEAD;
        loop {
            let line = read_line(from, room).await?;
            if line.is_empty() {
                return Ok(head);
            }
            room -= line.len();
            let colon = line.iter().position(|byte| *byte == b':').ok_or_else(malformed)?;
            if colon == 0 || !line[..colon].iter().all(u8::is_ascii_graphic) {
                return Err(malformed());
            }
            let name = String::from_utf8_lossy(&line[..colon]).into_owned();
            head.headers.push((name, line[colon + 1..].trim_ascii().to_vec()));
        }
    }

    /// One of the first line's words, from 0.
    pub fn word(&self, index: usize) -> &str {
        self.first_line.split(' ').nth(index).unwrap_or_default()
    }

    fn get(&self, wanted: &str) -> Option<String> {
        let (_, value) = self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        Some(String::from_utf8_lossy(value).into_owned())
    }

    fn remove(&mut self, unwanted: &str) {
        self.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(unwanted));
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<[u8]>) {
        self.remove(name);
        self.headers.push((name.to_owned(), value.as_ref().to_vec()));
    }

    /// Makes it the last message on its connection, since the next could be for another host.
    pub fn make_last(&mut self) {
        for name in HOP_BY_HOP {
            self.remove(name);
        }
        self.set("Connection", "close");
    }

    /// Says where the request's body ends, and leaves one header that says the same.
    pub fn settle_body(&mut self) -> io::Result<Body> {
        if self.get("transfer-encoding").is_some() {
            self.remove("content-length");
            self.set("Transfer-Encoding", "chunked");
            return Ok(Body::Chunked);
        }
        let Some(length) = self.get("content-length") else { return Ok(Body::Sized(0)) };
        let length: u64 = length.parse().map_err(|_| malformed())?;
        self.set("Content-Length", length.to_string());
        Ok(Body::Sized(length))
    }

    pub async fn write(&self, to: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        let mut bytes = format!("{}\r\n", self.first_line).into_bytes();
        for (name, value) in &self.headers {
            bytes.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        bytes.extend(b"\r\n");
        to.write_all(&bytes).await
    }
}

/// How a request's body is framed.
pub enum Body {
    Sized(u64),
    Chunked,
}

impl Body {
    /// Passes on the body, and nothing that follows it.
    pub async fn pass_on(
        self,
        from: &mut (impl AsyncBufRead + Unpin),
        to: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<()> {
        if let Self::Sized(length) = self {
            tokio::io::copy_buf(&mut from.take(length), to).await?;
            return Ok(());
        }
        loop {
            let line = read_line(from, LONGEST_HEAD).await?;
            let line = String::from_utf8_lossy(&line);
            let digits = line.split(';').next().unwrap_or_default().trim();
            let length = u64::from_str_radix(digits, 16).map_err(|_| malformed())?;
            to.write_all(format!("{length:x}\r\n").as_bytes()).await?;
            tokio::io::copy_buf(&mut from.take(length), to).await?;
            read_line(from, LONGEST_HEAD).await?;
            to.write_all(b"\r\n").await?;
            if length == 0 {
                return Ok(());
            }
        }
    }
}

/// One line of at most `limit` bytes, without its end.
async fn read_line(from: &mut (impl AsyncBufRead + Unpin), limit: usize) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    from.take(limit as u64).read_until(b'\n', &mut line).await?;
    let line = line.strip_suffix(b"\n").ok_or_else(malformed)?;
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    if line.contains(&b'\r') { Err(malformed()) } else { Ok(line.to_vec()) }
}
