//! A job object, which holds a process and all that it starts.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};

use crate::sys::windows::check;

/// The status that a shell gives a program that was killed.
const KILLED: u32 = 137;

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtResumeProcess(process: RawHandle) -> i32;
}

/// Its processes are killed when it is closed, by our dropping it or by our end.
pub struct Job(OwnedHandle);

impl Job {
    pub fn create() -> io::Result<Self> {
        // SAFETY: both arguments may be null, and a handle that is not null is ours alone.
        let job = unsafe {
            let handle = CreateJobObjectW(null(), null());
            check(i32::from(!handle.is_null()))?;
            Self(OwnedHandle::from_raw_handle(handle))
        };
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: the value is of the type and size that this class of information has.
        check(unsafe {
            SetInformationJobObject(
                job.0.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            )
        })?;
        Ok(job)
    }

    /// Takes in a process that was created suspended, and so has no child yet, and lets it run.
    pub fn start(&self, process: &tokio::process::Child) -> io::Result<()> {
        let process = process.raw_handle().ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: both handles are open.
        let resumed = unsafe {
            check(AssignProcessToJobObject(self.0.as_raw_handle(), process))?;
            NtResumeProcess(process)
        };
        if resumed < 0 {
            return Err(io::Error::other(format!("NtResumeProcess: {resumed:#x}")));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        // SAFETY: the value is of the type and size that this class of information has. If the
        // call fails, it counts no process.
        unsafe {
            QueryInformationJobObject(
                self.0.as_raw_handle(),
                JobObjectBasicAccountingInformation,
                (&raw mut counts).cast(),
                size_of_val(&counts) as u32,
                null_mut(),
            );
        }
        counts.ActiveProcesses == 0
    }

    pub fn kill(&self) -> io::Result<()> {
        // SAFETY: the handle is open.
        check(unsafe { TerminateJobObject(self.0.as_raw_handle(), KILLED) })
    }
}
