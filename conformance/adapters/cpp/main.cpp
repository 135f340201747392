// One rank of the C++ adapter: it makes each call to ADIOS2 that arrives on a socket, and sends
// back what came of it. src/adapters/cpp/call.rs lists the calls and their arguments.
//
// Usage: rank SOCKET [mpi]

#include "dataset.h"
#include "link.h"

#include <fstream>

// What the build has, in the words of the protocol.
static std::vector<std::string> features() {
    std::vector<std::string> found = {
#ifdef ADIOS2_HAVE_BZIP2
        "bzip2",
#endif
#ifdef ADIOS2_HAVE_BLOSC2
        "blosc",
#endif
#ifdef ADIOS2_HAVE_PNG
        "png",
#endif
#ifdef ADIOS2_HAVE_ZFP
        "zfp",
#endif
#ifdef ADIOS2_HAVE_DERIVED_VARIABLE
        "derived-variables",
#endif
    };
    if (has_device())
        found.push_back("cuda");
    return found;
}

// The ranks of an MPI job, or one that does without MPI.
class World {
public:
#if ADIOS2_USE_MPI
    explicit World(bool parallel) : parallel(parallel) {
        // BP5's asynchronous writes call MPI from a thread.
        int provided = 0;
        if (parallel) {
            MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        }
    }
    ~World() {
        if (parallel)
            MPI_Finalize();
    }
    adios2::ADIOS adios(const std::string &file) const {
        return parallel ? adios2::ADIOS(file, MPI_COMM_WORLD) : adios2::ADIOS(file);
    }
#else
    explicit World(bool parallel) : parallel(parallel) {}
    adios2::ADIOS adios(const std::string &file) const { return adios2::ADIOS(file); }
#endif

    const bool parallel;
    int rank = 0;
};

// The variants of `Outcome` in ranks.rs.
enum Outcome { Done, Refused, Broke };

static void write_file(Arguments &arguments) {
    std::ofstream file(arguments.next<std::string>());
    if (!(file << arguments.next<std::string>() << std::flush))
        throw Broken{"cannot write the configuration file"};
}

static void declare_io(Arguments &arguments, const World &world, std::optional<Dataset> &dataset) {
    const adios2::ArrayOrdering order = ordering(arguments);
    const auto configuration = arguments.next<std::optional<std::string>>();
    dataset.emplace(world.adios(configuration.value_or("")), order, configuration.has_value());
}

static Answer respond(Arguments arguments, const World &world, std::optional<Dataset> &dataset) {
    try {
        Answer answer;
        const auto call = arguments.next<std::string>();
        if (call == "Version")
            answer << ADIOS2_VERSION_STR << features();
        else if (call == "WriteFile")
            write_file(arguments);
        else if (call == "DeclareIO")
            declare_io(arguments, world, dataset);
        else if (call == "Finalize")
            dataset.reset();
        else
            dataset.value().make(call, arguments, answer);
        return Answer() << Done << answer.bytes;
    } catch (const std::exception &error) {
        return Answer() << Refused << error.what();
    } catch (const Broken &broken) {
        return Answer() << Broke << broken.why;
    }
}

int main(int count, char **words) {
    if (count < 2)
        return 2;
    Link link(words[1]);
    const World world(count > 2);
    link.send((Answer() << world.rank).bytes);
    std::optional<Dataset> dataset;
    while (const auto message = link.receive())
        link.send(respond(Arguments(*message), world, dataset).bytes);
    // Whatever is still open was abandoned, and stays as a killed program would leave it.
    if (dataset)
        _exit(1);
}
