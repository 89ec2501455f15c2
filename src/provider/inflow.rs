//! The bytes of a response, as many at a time as have come.
//!
//! HTTP hands over one chunk at a time, and a server sends one for each token. A small task of its
//! own takes them, so that the whole turn is woken once for all that have gathered.

use reqwest::Response;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

/// The most chunks that wait to be read.
const MOST_WAITING: usize = 64;

/// Dropping it closes the response.
pub struct Inflow {
    chunks: mpsc::Receiver<Vec<u8>>,
    reader: JoinHandle<reqwest::Result<()>>,
}

impl Inflow {
    pub fn of(mut response: Response) -> Self {
        let (sender, chunks) = mpsc::channel(MOST_WAITING);
        let reader = tokio::spawn(async move {
            while let Some(chunk) = response.chunk().await? {
                if sender.send(chunk.into()).await.is_err() {
                    break;
                }
            }
            Ok(())
        });
        Self { chunks, reader }
    }

    /// `None` at the end. An error comes after all that was received before it. Neither may be
    /// followed by another call.
    pub async fn next(&mut self) -> reqwest::Result<Option<Vec<u8>>> {
        let Some(mut bytes) = self.chunks.recv().await else {
            return (&mut self.reader).await.unwrap_or(Ok(())).map(|()| None);
        };
        while let Ok(more) = self.chunks.try_recv() {
            bytes.extend(more);
        }
        Ok(Some(bytes))
    }
}

impl Drop for Inflow {
    fn drop(&mut self) {
        self.reader.abort();
    }
}
