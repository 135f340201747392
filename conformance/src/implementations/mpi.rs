//! Finding a build's MPI, and starting ranks with it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::prefix::cmake_setting;

pub(super) const SETTINGS: [(&str, &str); 6] = [
    // There may be more ranks than cores, so a rank that waits must sleep.
    ("MPIR_CVAR_ENABLE_HEAVY_YIELD", "1"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    // CI jobs in containers run as root.
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
];

/// The command that starts `size` ranks of a program.
pub(crate) fn launcher(program: &Path, mpiexec: Option<&Path>, size: usize) -> Command {
    let Some(mpiexec) = mpiexec.filter(|_| size > 1) else { return Command::new(program) };
    let mut command = Command::new(mpiexec);
    command.envs(SETTINGS).arg("-n").arg(size.to_string()).arg(program);
    command
}

pub(super) struct Mpi {
    /// The wrapper around the compiler; None for an MPI that lies in the prefix itself. The
    /// wrapper there names conda's compiler, which few have installed.
    pub compiler: Option<PathBuf>,
    pub mpiexec: PathBuf,
}

impl Mpi {
    /// The MPI that the user names, that CMake found, that is installed beside ADIOS2, or that
    /// is on `PATH`.
    pub fn of(prefix: &Path) -> Result<Self> {
        let named = |variable, setting| {
            let by_user = env::var_os(variable).filter(|name| !name.is_empty()).map(PathBuf::from);
            by_user.or_else(|| cmake_setting(prefix, setting))
        };
        let locate = |program: PathBuf| {
            which::which(&program)
                .ok()
                .with_context(|| format!("there is no {}", program.display()))
        };
        let beside = Some(prefix.join("bin/mpiexec")).filter(|mpiexec| mpiexec.exists());
        let is_beside = beside.is_some() && prefix.join("include/mpi.h").exists();
        let compiler =
            named("MPICXX", "MPI_CXX_COMPILER").or((!is_beside).then(|| "mpicxx".into()));
        let mpiexec = named("MPIEXEC", "MPIEXEC_EXECUTABLE").or(beside).unwrap_or("mpiexec".into());
        Ok(Self { compiler: compiler.map(locate).transpose()?, mpiexec: locate(mpiexec)? })
    }
}
