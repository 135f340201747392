//! The targets, and how to link and start a program for each.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use super::{standard_library, wine};
use crate::provision;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    /// x86-64 Windows with MinGW, under Wine.
    #[value(alias = "x86_64-pc-windows-gnu", alias = "wine")]
    Windows,
    /// Big-endian Linux, under qemu.
    #[value(alias = "s390x-unknown-linux-gnu")]
    S390x,
    /// 32-bit Linux.
    #[value(alias = "i686-unknown-linux-gnu")]
    I686,
    /// ARM Linux, under qemu.
    #[value(alias = "aarch64-unknown-linux-gnu")]
    Aarch64,
}

impl Target {
    pub fn triple(self) -> &'static str {
        match self {
            Self::Windows => "x86_64-pc-windows-gnu",
            Self::S390x => "s390x-unknown-linux-gnu",
            Self::I686 => "i686-unknown-linux-gnu",
            Self::Aarch64 => "aarch64-unknown-linux-gnu",
        }
    }

    /// The triple as GCC spells it.
    fn gnu_triple(self) -> String {
        self.triple().replace("-unknown", "").replace("pc-windows-gnu", "w64-mingw32")
    }

    fn debian_packages(self) -> [&'static str; 3] {
        match self {
            Self::Windows => ["wine", "wine64", "gcc-mingw-w64-x86-64-win32"],
            Self::S390x => ["qemu-user", "gcc-s390x-linux-gnu", "libc6-dev-s390x-cross"],
            Self::I686 => ["qemu-user", "gcc-i686-linux-gnu", "libc6-dev-i386-cross"],
            Self::Aarch64 => ["qemu-user", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
        }
    }

    fn emulator(self) -> &'static str {
        match self {
            Self::Windows => "wine",
            Self::S390x => "qemu-s390x",
            Self::I686 => "qemu-i386",
            Self::Aarch64 => "qemu-aarch64",
        }
    }

    /// The words to put before a program of this target.
    pub fn runner(self, sh: &Shell) -> String {
        let (emulator, root) = (self.emulator(), format!("/usr/{}", self.gnu_triple()));
        let loader = format!("{root}/lib/ld-linux.so.2");
        match self {
            Self::Windows => emulator.to_owned(),
            // Most x86-64 kernels run 32-bit programs themselves, which is faster.
            Self::I686 if cmd!(sh, "{loader} --version").read().is_ok() => {
                format!("{loader} --library-path {root}/lib")
            }
            _ => format!("{emulator} -L {root}"),
        }
    }

    /// Installs what is missing, and sets up the shell's cargo to build and run for this target.
    pub fn prepare(self, sh: &Shell) -> Result<()> {
        let linker = format!("{}-gcc", self.gnu_triple());
        let startup_code = cmd!(sh, "{linker} -print-file-name=crt1.o").read();
        if !startup_code.is_ok_and(|path| Path::new(&path).is_absolute())
            || !provision::is_on_path(self.emulator())
        {
            provision::debian(sh, &self.debian_packages())?;
        }

        let key = format!("CARGO_TARGET_{}", self.triple().to_uppercase().replace('-', "_"));
        sh.set_var(format!("{key}_LINKER"), &linker);
        sh.set_var(format!("{key}_RUNNER"), self.runner(sh));
        if let Some(sysroot) = standard_library::provide(sh, self.triple())? {
            // With --target, these flags do not reach build scripts and macros.
            sh.set_var("CARGO_ENCODED_RUSTFLAGS", format!("--sysroot={}", sysroot.display()));
        }
        if self == Self::Windows {
            return wine::prepare(sh, &linker);
        }
        // A program under qemu cannot start another without the runner in front.
        sh.set_var("BP5_TEST_RUNNER", self.runner(sh));
        Ok(())
    }
}
