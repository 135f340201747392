//! Compiling C++ against a build of ADIOS2.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};

use super::cache::{Cache, fingerprint};
use super::mpi::{self, Mpi};
use super::{Launch, install, prefix};

static ADAPTER: Dir = include_dir!("$CARGO_MANIFEST_DIR/adapters/cpp");

/// The library of the C++ API has had these names, the last two in Debian.
const LIBRARY: &[&str] =
    &["adios2_cxx", "adios2_cxx11", "adios2_serial_cxx", "adios2_serial_cxx11"];
const MPI_LIBRARY: &[&str] = &["adios2_cxx_mpi", "adios2_cxx11_mpi"];

/// A compiler, and its options for one build.
pub(crate) struct Toolchain {
    /// The program, and any words that `CXX` has after it, as in `ccache g++`.
    compiler: Vec<OsString>,
    options: Vec<OsString>,
    library: PathBuf,
    /// The text of `ADIOSConfig.h`.
    configuration: String,
    /// None for a serial build. An error says why a build's MPI cannot be used.
    mpiexec: Option<Result<PathBuf>>,
}

impl Toolchain {
    pub fn of(prefix: &Path) -> Result<Self> {
        ensure!(cfg!(unix), "the C++ adapter runs only on Unix");
        let prefix = &path::absolute(prefix)?;
        let library = prefix::library(prefix, LIBRARY).context("there is no shared C++ library")?;
        let folders = prefix::header_folders(prefix);
        let read =
            |folder: &PathBuf| fs::read_to_string(folder.join("adios2/common/ADIOSConfig.h"));
        let configuration = folders.iter().find_map(|folder| read(folder).ok());
        let configuration = configuration.context("there are no headers")?;
        let mut compiler = words_of("CXX")?;
        if compiler.is_empty() {
            compiler.push("c++".into());
        }
        let absent = format!("there is no C++ compiler {:?}", compiler[0]);
        compiler[0] = which::which(&compiler[0]).ok().context(absent)?.into();

        let options = words_of("CXXFLAGS")?;
        let mut toolchain = Self { compiler, options, library, configuration, mpiexec: None };
        folders.iter().for_each(|folder| toolchain.include(folder));
        toolchain.link(&toolchain.library.clone());
        if let Some(library) = prefix::library(prefix, MPI_LIBRARY) {
            toolchain.mpiexec = Some(toolchain.add_mpi(prefix, &library));
        }
        if toolchain.configuration.contains("#define ADIOS2_HAVE_CUDA") {
            toolchain.add_cuda()?;
        }
        if cfg!(target_os = "linux") {
            // The build's own libraries come first, also for each other, and their needs, such
            // as a newer libstdc++ than the compiler's, are left to the loader.
            toolchain.options.push("-Wl,--disable-new-dtags,--allow-shlib-undefined".into());
        }
        Ok(toolchain)
    }

    fn add_mpi(&mut self, prefix: &Path, library: &Path) -> Result<PathBuf> {
        let Mpi { compiler, mpiexec } = Mpi::of(prefix)?;
        let beside = || prefix::library(prefix, &["mpi"]).context("there is no libmpi");
        let libmpi = compiler.is_none().then(beside).transpose()?;
        self.link(library);
        libmpi.inspect(|libmpi| self.link(libmpi));
        compiler.inspect(|wrapper| self.add_wrapped(wrapper));
        self.options.extend(
            ["-DADIOS2_USE_MPI", "-DMPICH_SKIP_MPICXX", "-DOMPI_SKIP_MPICXX"].map(Into::into),
        );
        Ok(mpiexec)
    }

    /// Takes the compiler and the options of MPI's wrapper. Left to itself it would put its own
    /// folders first, and another ADIOS2 that is installed there would be judged.
    fn add_wrapped(&mut self, wrapper: &Path) {
        let shown = install::run(Command::new(wrapper).arg("-show")).ok();
        // Cray's compiler has MPI built in, and no such option.
        let words = shown.and_then(|line| shlex::split(&line)).filter(|it| !it.is_empty());
        let mut words = words.unwrap_or_else(|| vec![wrapper.display().to_string()]);
        let first_option = words.iter().position(|word| word.starts_with('-'));
        let options = words.split_off(first_option.unwrap_or(words.len()).max(1));
        self.compiler = words.into_iter().map(Into::into).collect();
        self.options.extend(options.into_iter().map(Into::into));
    }

    fn add_cuda(&mut self) -> Result<()> {
        let of_nvcc =
            || Some(which::which("nvcc").ok()?.canonicalize().ok()?.ancestors().nth(2)?.into());
        let home = env::var_os("CUDA_HOME").map(PathBuf::from).or_else(of_nvcc);
        let home = home.unwrap_or("/usr/local/cuda".into());
        let runtime = prefix::library(&home, &["cudart"]);
        self.link(&runtime.context("there is no CUDA toolkit; set CUDA_HOME")?);
        self.include(&home.join("include"));
        Ok(())
    }

    fn include(&mut self, folder: &Path) {
        // With -isystem, /usr/include would come before the C++ library's own headers.
        self.options.extend(["-I".into(), folder.into()]);
    }

    fn link(&mut self, library: &Path) {
        let folder = library.parent().unwrap_or(library).as_os_str();
        let options = [
            library.as_os_str(),
            "-Xlinker".as_ref(),
            "-rpath".as_ref(),
            "-Xlinker".as_ref(),
            folder,
        ];
        self.options.extend(options.map(Into::into));
    }

    pub fn compile(&self, source: &Path, program: &Path) -> Result<()> {
        // Wheels before 2.11 were built for the older of libstdc++'s two ABIs.
        let symbols = fs::read(&self.library)?;
        let has_new_abi = symbols.windows(7).any(|bytes| bytes == b"__cxx11");
        let mut command = Command::new(&self.compiler[0]);
        command.args(&self.compiler[1..]);
        command.args(["-std=c++17", "-pthread", "-o"]).args([program, source]).args(&self.options);
        install::run(command.arg(format!("-D_GLIBCXX_USE_CXX11_ABI={}", u8::from(has_new_abi))))
            .map(drop)
    }

    /// The command that runs a compiled program on this many ranks.
    pub fn launcher(&self, program: &Path, ranks: usize) -> Result<Command> {
        ensure!(ranks == 1 || self.mpiexec().is_some(), "this build has no MPI, for {ranks} ranks");
        Ok(mpi::launcher(program, self.mpiexec(), ranks))
    }

    fn mpiexec(&self) -> Option<&Path> {
        self.mpiexec.as_ref()?.as_deref().ok()
    }

    /// Compiles the adapter, unless that is done. `adapter` is the start of its command.
    pub(super) fn adapter(&self, cache: &Cache, adapter: Launch) -> Result<Launch> {
        let sources = cache.unpacked("cpp-sources", &ADAPTER)?;
        let built = fs::metadata(&self.library)?.modified()?;
        let key =
            fingerprint((&sources, &self.compiler, &self.options, &self.configuration, built));
        let folder = cache.entry(&format!("cpp-adapter-{key}"), |folder| {
            fs::create_dir(folder)?;
            let compiled = self.compile(&sources.join("main.cpp"), &folder.join("rank"));
            compiled.context("the C++ adapter does not compile")
        })?;
        let launch = adapter.arg("cpp").arg("--program").arg(folder.join("rank"));
        Ok(match &self.mpiexec {
            None => launch,
            Some(Ok(mpiexec)) => {
                // Otherwise the build would be blamed for a crash in each case of several ranks.
                let started = install::run(&mut self.launcher("true".as_ref(), 2)?);
                started.context("MPI cannot start two ranks; MPIEXEC names another launcher")?;
                launch.arg("--mpiexec").arg(mpiexec)
            }
            Some(Err(why)) => launch.remark(&format!("one rank only: {why:#}")),
        })
    }
}

/// The words of an environment variable, split as `make` would have the shell do.
fn words_of(variable: &str) -> Result<Vec<OsString>> {
    let words = shlex::split(&env::var(variable).unwrap_or_default());
    let words = words.with_context(|| format!("{variable} has an unclosed quote"))?;
    Ok(words.into_iter().map(Into::into).collect())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_builds_own_folders_come_before_those_of_mpis_wrapper() {
        let build = tempfile::tempdir().unwrap();
        let wrapper = build.path().join("mpicxx");
        let cache = format!(
            "MPI_CXX_COMPILER:FILEPATH={0}\nMPIEXEC_EXECUTABLE:FILEPATH={0}\n",
            wrapper.display()
        );
        fs::create_dir_all(build.path().join("include/adios2/common")).unwrap();
        for (name, text) in [
            ("CMakeCache.txt", &cache[..]),
            ("include/adios2/common/ADIOSConfig.h", ""),
            ("libadios2_cxx.so", ""),
            ("libadios2_cxx_mpi.so", ""),
            ("mpicxx", "#!/bin/sh\necho ccache g++ -I/other/include -Wl,-rpath,/other/lib"),
        ] {
            fs::write(build.path().join(name), text).unwrap();
        }
        fs::set_permissions(wrapper, fs::Permissions::from_mode(0o755)).unwrap();

        let Toolchain { compiler, options, .. } = Toolchain::of(build.path()).unwrap();
        assert_eq!(compiler, ["ccache", "g++"]);
        let other = options.iter().position(|option| option == "-I/other/include").unwrap();
        let is_own = |option: &OsString| Path::new(option).starts_with(build.path());
        assert!(options[..other].iter().any(is_own) && !options[other..].iter().any(is_own));
    }
}
