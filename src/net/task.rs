//! Accepting connections for as long as somebody wants them.

use std::io;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet, spawn_local};

use crate::sys::LogErr;

/// After a failure to accept, such as for lack of descriptors.
const PAUSE: Duration = Duration::from_millis(100);

/// Serves one listener. Dropping it closes the listener and all its connections.
pub struct Task(JoinHandle<()>);

impl Task {
    pub fn serving(
        listener: TcpListener,
        serve: impl Fn(TcpStream) -> LocalBoxFuture<'static, io::Result<()>> + 'static,
    ) -> Self {
        Self(spawn_local(async move {
            let mut connections = JoinSet::new();
            loop {
                let Some((stream, _)) = listener.accept().await.log_err() else {
                    tokio::time::sleep(PAUSE).await;
                    continue;
                };
                while connections.try_join_next().is_some() {}
                let serving = serve(stream);
                connections.spawn_local(async { serving.await.log_err() });
            }
        }))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
