//! A child process and its descendants, which share a cap on memory and end together.
#![allow(unsafe_code, reason = "calls into the operating system")]

use std::io;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus};

pub(crate) use system::on_interrupt;

pub(super) struct ProcessTree {
    child: Child,
    group: Option<system::Group>,
}

impl ProcessTree {
    /// `command` pipes its input and output. A cap of zero is none.
    pub fn spawn(
        command: &mut Command,
        memory_mib: u64,
    ) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let cap = (memory_mib > 0).then(|| memory_mib.saturating_mul(1 << 20));
        let (mut child, group) = system::spawn(command, cap)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let tree = Self { child, group: Some(group) };
        let (stdin, stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((tree, stdin, stdout))
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub fn kill(&mut self) {
        self.group = None;
        let _ = self.child.kill();
    }
}

impl Drop for ProcessTree {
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
    use std::{io, mem, process, ptr, thread};

    use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process_group, setrlimit};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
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

    /// When the program is told to stop, it kills every adapter, does each `act`, the last given
    /// first, and exits. Adapters have groups of their own, which Ctrl-C does not reach.
    pub fn on_interrupt(act: impl FnOnce() + Send + 'static) -> io::Result<()> {
        static ACTS: Mutex<Vec<Box<dyn FnOnce() + Send>>> = Mutex::new(Vec::new());
        let mut acts = locked(&ACTS);
        if acts.is_empty() {
            let hang_up = (!is_ignored(SIGHUP)).then_some(SIGHUP);
            let mut signals = Signals::new([SIGINT, SIGQUIT, SIGTERM].into_iter().chain(hang_up))?;
            thread::spawn(move || {
                let Some(signal) = signals.forever().next() else { return };
                // The lock is never given back: no adapter starts after this, and no case learns
                // that its adapter died.
                let living = locked(&LIVING);
                for &leader in living.iter() {
                    let _ = kill_process_group(leader, Signal::KILL);
                }
                locked(&ACTS).drain(..).rev().for_each(|act| act());
                process::exit(128 + signal);
            });
        }
        acts.push(Box::new(act));
        Ok(())
    }

    /// `nohup` starts a program with hang-ups ignored, and a handler would undo that.
    fn is_ignored(signal: i32) -> bool {
        // SAFETY: zeros make a valid `sigaction`, and with no new action the call only fills it in.
        unsafe {
            let mut current: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut current) == 0
                && current.sa_sigaction == libc::SIG_IGN
        }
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
            if SetInformationJobObject(handle, class, ptr::from_ref(&limits).cast(), size) == 0 {
                return Err(io::Error::last_os_error());
            }
            let mut child = command.spawn()?;
            if AssignProcessToJobObject(handle, child.as_raw_handle()) == 0 {
                let error = io::Error::last_os_error();
                // A child that has ended already joins no job, and its exit status says more.
                if !matches!(child.try_wait(), Ok(Some(_))) {
                    let _ = child.kill().and_then(|()| child.wait());
                    return Err(error);
                }
            }
            Ok((child, job))
        }
    }

    /// However the runner ends, Windows closes its jobs.
    pub fn on_interrupt(_act: impl FnOnce() + Send + 'static) -> io::Result<()> {
        Ok(())
    }
}
