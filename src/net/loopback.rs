//! The sandbox's private loopback, and the ports that join it to the machine's own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::rc::{Rc, Weak};

use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::dial::{DialError, Gatekeeper, LOOPBACK, dial};
use super::proxy::Proxy;
use super::relay::Link;
use super::task::Task;
use crate::policy::{Endpoint, Host};
use crate::sys::LogErr;
use crate::sys::sandbox::OwnPort;
use crate::sys::sandbox::{Listeners, Sockets};

const BACKLOG: u32 = 1024;

/// The private network that a workspace's sandboxed commands share.
pub struct Loopback {
    sockets: Rc<Sockets>,
    /// For listing the ports inside, and those of the machine. Some kernels cannot.
    inside: Option<Listeners>,
    outside: Option<Listeners>,
    /// The port of each command's proxy and who judges for it, the newest last.
    commands: RefCell<Vec<(u16, Weak<dyn Gatekeeper>)>>,
    /// Listeners inside, for the user's own ports.
    stand_ins: RefCell<BTreeMap<u16, Vec<Task>>>,
    /// Listeners on the machine, for the servers inside. `None` where the port was taken.
    forwards: RefCell<BTreeMap<u16, Option<(Task, OwnPort)>>>,
}

/// What became of a server that has started inside.
pub enum Forwarding {
    Open(u16),
    Failed(u16, io::Error),
}

impl Loopback {
    pub fn new(sockets: Rc<Sockets>) -> Rc<Self> {
        Rc::new(Self {
            inside: sockets.listeners().log_err(),
            outside: Listeners::of_machine().log_err(),
            sockets,
            commands: RefCell::default(),
            stand_ins: RefCell::default(),
            forwards: RefCell::default(),
        })
    }

    /// Gets ready for one command. Each has a proxy of its own, which shows who is connecting.
    pub fn open_proxy(self: &Rc<Self>, gatekeeper: Rc<dyn Gatekeeper>) -> io::Result<Proxy> {
        self.stand_in_for_users_ports();
        let listener = self.listen((Ipv4Addr::LOCALHOST, 0).into())?;
        let judge = Rc::downgrade(&gatekeeper);
        let proxy = Proxy::new(listener, gatekeeper)?;
        let mut commands = self.commands.borrow_mut();
        commands.retain(|(_, gatekeeper)| on_duty(gatekeeper).is_some());
        commands.push((proxy.port, judge));
        Ok(proxy)
    }

    fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        listen(self.sockets.tcp(address.ip())?, address)
    }

    /// Listens inside on each port that the user's own programs listen on, so that a connection
    /// to one can be asked about, in whatever protocol.
    fn stand_in_for_users_ports(self: &Rc<Self>) {
        let users = ports(self.outside.as_ref());
        let mut stand_ins = self.stand_ins.borrow_mut();
        stand_ins.retain(|port, _| users.contains_key(port));
        for port in users.into_keys() {
            if stand_ins.contains_key(&port) || OwnPort::is_marked(port) {
                continue;
            }
            let mut tasks = Vec::new();
            for address in LOOPBACK {
                // A server inside keeps a port that it had first.
                let Some(listener) = self.listen((address, port).into()).log_err() else { break };
                let this = Rc::downgrade(self);
                let serve = move |client| Self::lead_out(this.clone(), client, port);
                tasks.push(Task::serving(listener, move |client| Box::pin(serve(client))));
            }
            if !tasks.is_empty() {
                stand_ins.insert(port, tasks);
            }
        }
    }

    /// Nothing shows whose connection this is, so it counts as the newest command's.
    async fn lead_out(this: Weak<Self>, client: TcpStream, port: u16) -> io::Result<()> {
        let newest = |this: Rc<Self>| {
            this.commands.borrow().iter().rev().find_map(|(_, gatekeeper)| on_duty(gatekeeper))
        };
        let Some(gatekeeper) = this.upgrade().and_then(newest) else { return Ok(()) };
        let dialed = dial(&Endpoint { host: Host::Localhost, port }, "http", &*gatekeeper).await;
        drop(gatekeeper);
        match dialed {
            Ok(server) => Link::new(client)?.join(server.link).await,
            Err(DialError::Refused(_)) => Ok(()),
            Err(DialError::Failed(error)) => Err(error),
        }
    }

    /// Forwards the servers that have started inside since the last look, and forgets those that
    /// have ended.
    pub fn forward_servers(self: &Rc<Self>) -> Vec<Forwarding> {
        let mut servers = ports(self.inside.as_ref());
        servers.retain(|port, _| !self.is_ours(*port));
        let mut forwards = self.forwards.borrow_mut();
        forwards.retain(|port, _| servers.contains_key(port));
        let mut news = Vec::new();
        for (port, address) in servers {
            if forwards.contains_key(&port) {
                continue;
            }
            match self.forward(SocketAddr::new(address, port)) {
                Ok(task) => {
                    forwards.insert(port, Some((task, OwnPort::mark(port))));
                    news.push(Forwarding::Open(port));
                }
                Err(error) => {
                    forwards.insert(port, None);
                    news.push(Forwarding::Failed(port, error));
                }
            }
        }
        news
    }

    /// Stops forwarding the servers that have ended.
    pub fn forget_ended_servers(&self) {
        let mut forwards = self.forwards.borrow_mut();
        if !forwards.is_empty() {
            let servers = ports(self.inside.as_ref());
            forwards.retain(|port, _| servers.contains_key(port));
        }
    }

    /// Whether it is we who listen on this port inside.
    fn is_ours(&self, port: u16) -> bool {
        self.stand_ins.borrow().contains_key(&port)
            || self.commands.borrow().iter().any(|(proxy, _)| *proxy == port)
    }

    fn forward(self: &Rc<Self>, server: SocketAddr) -> io::Result<Task> {
        let listener = listen(TcpSocket::new_v4()?, (Ipv4Addr::LOCALHOST, server.port()).into())?;
        let this = Rc::downgrade(self);
        Ok(Task::serving(listener, move |client| {
            Box::pin(Self::lead_in(this.clone(), client, server))
        }))
    }

    async fn lead_in(this: Weak<Self>, client: TcpStream, server: SocketAddr) -> io::Result<()> {
        let Some(socket) = this.upgrade().map(|this| this.sockets.tcp(server.ip())) else {
            return Ok(());
        };
        let server = socket?.connect(server).await?;
        Link::new(client)?.join(Link::new(server)?).await
    }
}

fn on_duty(gatekeeper: &Weak<dyn Gatekeeper>) -> Option<Rc<dyn Gatekeeper>> {
    gatekeeper.upgrade().filter(|gatekeeper| gatekeeper.is_on_duty())
}

fn listen(socket: TcpSocket, address: SocketAddr) -> io::Result<TcpListener> {
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn ports(listeners: Option<&Listeners>) -> BTreeMap<u16, IpAddr> {
    listeners.and_then(|listeners| listeners.ports().log_err()).unwrap_or_default()
}
