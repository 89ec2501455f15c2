//! Where dependencies, toolchains and the system's own files are. They hold nothing of the user's,
//! so reading them needs no leave.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::places::existing;
use crate::workspace::real_path;

const SYSTEM: &str = "/bin /sbin /lib /lib32 /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib32 \
    /usr/lib64 /usr/libexec /usr/include /usr/share /usr/local/bin /usr/local/lib \
    /usr/local/include /usr/local/share /usr/local/go /nix/store /snap /etc/os-release \
    /home/linuxbrew/.linuxbrew/Cellar /opt/homebrew/Cellar /opt/homebrew/opt \
    /usr/local/Cellar /usr/local/opt /dev/null";
const IN_HOME: &str = ".cargo/registry/src .cargo/git/checkouts .rustup/toolchains go/pkg/mod \
    .pyenv/versions .pyenv/libexec .pyenv/version .local/lib .local/share/uv/python \
    .local/share/virtualenvs .cache/pypoetry/virtualenvs .nvm/versions .volta/tools \
    .local/share/fnm/node-versions .local/share/mise/installs .asdf/installs .rbenv/versions \
    .gem/ruby .m2/repository .gradle/caches/modules-2 .sdkman/candidates .nuget/packages";
/// Variables that name an installation, and the folders in it.
const NAMED: [(&str, &str); 9] = [
    ("CARGO_HOME", "registry/src git/checkouts"),
    ("RUSTUP_HOME", "toolchains"),
    ("GOROOT", "src"),
    ("GOPATH", "pkg/mod"),
    ("GOMODCACHE", "."),
    ("VIRTUAL_ENV", "lib"),
    ("CONDA_PREFIX", "lib include"),
    ("PYENV_ROOT", "versions libexec version"),
    ("JAVA_HOME", "lib"),
];
/// What programs open as they start. The rest of `/etc` can hold passwords, and the rest of `/proc`
/// the environment.
const AT_START: &str = "/etc/ld.so.cache /etc/ld.so.preload /etc/alternatives /etc/passwd \
    /etc/group /etc/nsswitch.conf /etc/localtime /etc/locale.alias /etc/magic /etc/ssl/openssl.cnf \
    /proc/cpuinfo /proc/meminfo /proc/filesystems /sys/devices/system/cpu";

static INSTALLED: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let mut folders = beneath(Path::new("/"), SYSTEM);
    if let Some(home) = env::home_dir() {
        folders.extend(beneath(&home, IN_HOME));
    }
    for (variable, parts) in NAMED {
        if let Some(root) = env::var_os(variable) {
            folders.extend(beneath(Path::new(&root), parts));
        }
    }
    without_home(folders)
});

/// The installed dependencies, toolchains and system folders that a project may use.
pub fn installed(project: &Path) -> Vec<PathBuf> {
    let mut folders = INSTALLED.clone();
    // A workspace in a monorepo has its dependencies above it. A link could lead anywhere.
    for folder in beneath(project, "node_modules .venv") {
        if folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            folders.push(folder);
        }
    }
    folders
}

/// What else it takes to start the programs on `PATH`.
pub fn needed_to_start(project: &Path) -> Vec<PathBuf> {
    let mut paths = beneath(Path::new("/"), AT_START);
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        if !folder.starts_with(project) {
            paths.extend(beneath(&folder, ". ../lib ../libexec ../pyvenv.cfg"));
        }
    }
    without_home(paths)
}

fn beneath(root: &Path, parts: &str) -> Vec<PathBuf> {
    parts.split(' ').map(|part| root.join(part)).collect()
}

/// Where the paths lead, but for any that would open the whole home. One that is missing may be in
/// a cache's layer.
fn without_home(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let home = existing(env::home_dir()).pop().unwrap_or_default();
    paths.retain(|path| path.is_absolute());
    let mut real: Vec<PathBuf> = paths.iter().filter_map(|path| real_path(path).ok()).collect();
    real.sort();
    real.dedup();
    real.retain(|path| !home.starts_with(path));
    real
}
