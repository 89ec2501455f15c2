//! Moving bytes from one connection to another.

use std::io;

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

use crate::sys::sandbox::copy_all;

pub type Reader = BufReader<OwnedReadHalf>;

/// A connection, whose two directions can be used at once.
pub struct Link {
    pub reader: Reader,
    pub writer: OwnedWriteHalf,
}

impl Link {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let (reader, writer) = stream.into_split();
        Ok(Self { reader: BufReader::new(reader), writer })
    }

    /// Passes on what each side sends, until both have finished.
    pub async fn join(mut self, mut other: Self) -> io::Result<()> {
        let there = pass_on(&mut self.reader, &mut other.writer);
        let back = pass_on(&mut other.reader, &mut self.writer);
        tokio::try_join!(there, back)?;
        Ok(())
    }
}

/// Passes on all that comes, and then its end.
pub async fn pass_on(from: &mut Reader, to: &mut OwnedWriteHalf) -> io::Result<()> {
    to.write_all(from.buffer()).await?;
    copy_all(from.get_mut(), to).await?;
    to.shutdown().await
}
