//! Giving a command its proxy, and forwarding the servers that it starts.

use std::cell::OnceCell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, sleep};

use super::guard::{Grants, Guard};
use crate::net::{Forwarding, Loopback, Proxy};
use crate::policy::Visitor;
use crate::sys::sandbox::Namespaces;
use crate::text::t;
use crate::ui::Ui;

/// How often a job is looked at for new servers, while it is starting or printing.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// After this, only its output is a reason to look, so that nothing runs when idle.
const STARTING: Duration = Duration::from_secs(30);

/// The private network of one workspace's sandboxes.
pub struct Network {
    ui: Arc<Ui>,
    loopback: Rc<OnceCell<Rc<Loopback>>>,
    asking: Rc<Mutex<()>>,
}

/// One command's way to the network, which closes when this is dropped.
pub struct Pass {
    pub guard: Rc<Guard>,
    pub proxy: Proxy,
    /// `None` where commands share the machine's own.
    loopback: Option<Rc<Loopback>>,
    ui: Arc<Ui>,
}

impl Network {
    pub fn new(ui: Arc<Ui>) -> Self {
        Self { ui, loopback: Rc::default(), asking: Rc::default() }
    }

    /// The same network, whose questions go through another line.
    pub fn through(&self, ui: Arc<Ui>) -> Self {
        Self { ui, loopback: self.loopback.clone(), asking: self.asking.clone() }
    }

    /// For the connections that this tool makes to read one page.
    pub fn guard_for_page(&self, tool: &'static str, url: &str, grants: Rc<dyn Grants>) -> Guard {
        Guard::new(Visitor::Reader(tool), url, grants, self.ui.clone(), self.asking.clone())
    }

    pub fn pass(
        &self,
        namespaces: Option<&Namespaces>,
        command: &str,
        grants: Rc<dyn Grants>,
    ) -> io::Result<Pass> {
        let loopback =
            namespaces.map(|made| self.loopback.get_or_init(|| Loopback::new(made.sockets())));
        let guard = Rc::new(Guard::new(
            Visitor::Command,
            command,
            grants,
            self.ui.clone(),
            self.asking.clone(),
        ));
        let proxy = match loopback {
            Some(loopback) => loopback.open_proxy(guard.clone())?,
            None => Proxy::on_machine(guard.clone())?,
        };
        Ok(Pass { guard, proxy, loopback: loopback.cloned(), ui: self.ui.clone() })
    }
}

impl Pass {
    /// Lets the user reach the servers of a background job. `printed` is told of its output.
    pub async fn forward_servers(&self, printed: &Notify) -> ! {
        let started = Instant::now();
        loop {
            for news in self.loopback.iter().flat_map(Loopback::forward_servers) {
                match news {
                    Forwarding::Open(port) => {
                        self.ui.notify("server", t!("network.forwarded", port = port));
                    }
                    Forwarding::Failed(port, error) => {
                        let message = t!("network.not_forwarded", port = port, error = error);
                        self.ui.notify("server_not_forwarded", message);
                    }
                }
            }
            if started.elapsed() > STARTING {
                printed.notified().await;
            }
            sleep(LOOK_EVERY).await;
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.guard.ended.cancel();
        if let Some(loopback) = &self.loopback {
            loopback.forget_ended_servers();
        }
    }
}
