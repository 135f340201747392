//! The includes and the helper functions that a program's code needs, and no others.

const HELPERS: &str = include_str!("helpers.h");

/// Each header, and the names that call for it.
const HEADERS: &[(&str, &[&str])] = &[
    ("cuda_runtime_api.h", &["cudaMalloc"]),
    ("sys/resource.h", &["setrlimit"]),
    ("algorithm", &["std::copy", "std::fill", "std::min"]),
    ("cmath", &["NAN", "INFINITY", "std::abs"]),
    ("cstdlib", &["std::_Exit"]),
    ("fstream", &["std::ifstream", "std::ofstream"]),
    ("iostream", &["std::cerr", "std::cout"]),
    ("numeric", &["std::accumulate"]),
    ("optional", &["std::optional"]),
    ("sstream", &["std::ostringstream"]),
];

pub fn before(code: &str) -> String {
    let mut helpers = String::new();
    for paragraph in HELPERS.rsplit("\n\n") {
        let Some((name, helper)) = paragraph.trim_start_matches("// ").split_once('\n') else {
            continue;
        };
        let calls = [format!("{name}("), format!("{name}<")];
        if calls.iter().any(|call| code.contains(call) || helpers.contains(call)) {
            helpers = format!("{}\n\n{helpers}", helper.trim_end());
        }
    }
    let is_used = |name: &&str| code.contains(name) || helpers.contains(name);
    let headers = HEADERS.iter().filter(|(_, names)| names.iter().any(is_used));
    let includes: String = headers.map(|(header, _)| format!("#include <{header}>\n")).collect();
    format!("#include <adios2.h>\n{includes}\n{helpers}")
}
