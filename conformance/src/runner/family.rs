//! A child process and its descendants, which share a cap on memory and end together.
#![allow(unsafe_code, reason = "calls into the operating system")]

use std::io;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus};

pub(crate) use system::on_interrupt;

pub(super) struct Family {
    child: Child,
    group: Option<system::Group>,
}

impl Family {
    /// `command` pipes its input and output. A cap of zero is none.
    pub fn spawn(
        command: &mut Command,
        memory_mib: u64,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let cap = (memory_mib > 0).then(|| memory_mib.saturating_mul(1 << 20));
        let (mut child, group) = system::spawn(command, cap)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let family = Self { child, group: Some(group) };
        let (stdin, stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((family, stdin, stdout))
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub fn kill(&mut self) {
        self.group = None;
        let _ = self.child.kill();
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
    }
}

#[cfg(unix)]
mod system {
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command};
    use std::sync::Mutex;
    use std::{io, process, thread};

    use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process_group, setrlimit};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;

    use crate::runner::locked;

    static LIVING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

    /// A process group, killed when dropped.
    pub struct Group(Pid);

    pub fn spawn(command: &mut Command, memory: Option<u64>) -> io::Result<(Child, Group)> {
        let limit = |resource, most| setrlimit(resource, Rlimit { current: most, maximum: most });
        // A limit that cannot be set is one that the user has set lower already.
        let limits = move || {
            let _ = limit(Resource::Core, Some(0));
            let _ = memory.map(|bytes| limit(Resource::Data, Some(bytes)));
            Ok(())
        };
        // SAFETY: between fork and exec, `limits` only makes system calls.
        unsafe { command.pre_exec(limits) };
        let mut living = locked(&LIVING);
        let child = command.process_group(0).spawn()?;
        let leader = Pid::from_child(&child);
        living.push(leader);
        Ok((child, Group(leader)))
    }

    impl Drop for Group {
        fn drop(&mut self) {
            let _ = kill_process_group(self.0, Signal::KILL);
            locked(&LIVING).retain(|&leader| leader != self.0);
        }
    }

    /// Adapters have groups of their own, which the terminal's Ctrl-C does not reach.
    pub fn on_interrupt(clean_up: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
        thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            // The lock is never given back, so no adapter starts after this.
            let living = locked(&LIVING);
            for &leader in living.iter() {
                let _ = kill_process_group(leader, Signal::KILL);
            }
            clean_up();
            process::exit(128 + signal);
        });
        Ok(())
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
    use std::process::{Child, Command};
    use std::{io, ptr};

    use windows_sys::Win32::System::JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
        SetInformationJobObject,
    };

    /// A job, whose processes end when its handle is closed.
    pub type Group = OwnedHandle;

    pub fn spawn(command: &mut Command, memory: Option<u64>) -> io::Result<(Child, Group)> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        let flags = &mut limits.BasicLimitInformation.LimitFlags;
        *flags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        if let Some(bytes) = memory.and_then(|bytes| bytes.try_into().ok()) {
            *flags |= JOB_OBJECT_LIMIT_PROCESS_MEMORY;
            limits.ProcessMemoryLimit = bytes;
        }
        // SAFETY: the job's handle is checked and has one owner; `limits` has the size given.
        unsafe {
            let handle = CreateJobObjectW(ptr::null(), ptr::null());
            if handle.is_null() {
                return Err(io::Error::last_os_error());
            }
            let job = OwnedHandle::from_raw_handle(handle);
            let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
            SetInformationJobObject(handle, class, ptr::from_ref(&limits).cast(), size);
            let child = command.spawn()?;
            AssignProcessToJobObject(handle, child.as_raw_handle());
            Ok((child, job))
        }
    }

    /// However the runner ends, Windows closes its jobs.
    pub fn on_interrupt(_clean_up: impl FnOnce() + Send + 'static) -> io::Result<()> {
        Ok(())
    }
}
