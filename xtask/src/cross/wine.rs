//! A Wine prefix in which Rust programs start.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::provision;

/// Rust's standard library imports `ProcessPrng`, which Wine 8 lacks.
const RANDOM_BYTES: &str = "
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG); /* RtlGenRandom */
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T length) {
    return SystemFunction036(bytes, (ULONG)length);
}";

pub fn prepare(sh: &Shell, compiler: &str) -> Result<()> {
    sh.set_var("WINEDEBUG", "-all");
    // Wine spells Windows file names in the locale's encoding.
    sh.set_var("LC_ALL", "C.UTF-8");
    let prefix = provision::once("wine", |prefix| {
        cmd!(sh, "wineboot --init").env("WINEPREFIX", prefix).ignore_stderr().run()?;
        let library = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
        if !library.exists() {
            cmd!(sh, "{compiler} -shared -o {library} -xc - -ladvapi32")
                .stdin(RANDOM_BYTES)
                .run()?;
        }
        Ok(())
    })?;
    sh.set_var("WINEPREFIX", prefix);
    Ok(())
}
