// The functions that a printed program may need. Each is a paragraph that begins with its name,
// and is printed only if a later one, or the program, mentions that name.

// fail
[[noreturn]] void fail(const std::string &how) {
    std::cerr << "FAILED: " << how << std::endl;
    std::_Exit(1);
}

// as_text
template <class T> std::string as_text(const std::vector<T> &values) {
    std::ostringstream text;
    text.precision(17);
    for (const T &value : values)
        text << std::conditional_t<sizeof(T) == 1, int, T>(value) << ' ';
    return text.str();
}

// expect
template <class T> void expect(std::string what, std::vector<T> actual, std::vector<T> expected) {
    if (actual != expected && as_text(actual) != as_text(expected)) // NaN is equal only as text.
        fail(what + "\n  expected " + as_text(expected) + "\n  actual   " + as_text(actual));
}

// expect_near
template <class T>
void expect_near(std::string what, std::vector<T> actual, std::vector<T> expected, double limit) {
    for (size_t i = 0; i < std::min(actual.size(), expected.size()); ++i)
        if (std::abs(actual[i] - expected[i]) <= limit)
            actual[i] = expected[i];
    expect(what, actual, expected);
}

// expect_data_files
void expect_data_files(const std::string &dataset, int expected) {
    int actual = 0;
    while (std::ifstream(dataset + "/data." + std::to_string(actual)))
        ++actual;
    expect<int>("the number of data files", {actual}, {expected});
}

// names
std::vector<std::string> names(const std::map<std::string, adios2::Params> &listing) {
    std::vector<std::string> all;
    for (const auto &entry : listing)
        all.push_back(entry.first);
    return all;
}

// boxes
template <class Info> adios2::Dims boxes(const std::vector<Info> &blocks) {
    adios2::Dims numbers;
    for (const Info &block : blocks)
        for (const adios2::Dims &tuple : {block.Start, block.Count})
            numbers.insert(numbers.end(), tuple.begin(), tuple.end());
    return numbers;
}

// bounds
// Empty if they are unknown, which a minimum above the maximum says.
template <class T> std::vector<T> bounds(std::pair<T, T> range) {
    return range.first > range.second ? std::vector<T>() : std::vector{range.first, range.second};
}

// block_bounds
template <class Info> auto block_bounds(const Info &block) {
    return bounds(std::pair(block.Min, block.Max));
}

// select_whole_shape
template <class T> void select_whole_shape(adios2::Variable<T> variable) {
    if (const adios2::Dims shape = variable.Shape(); !shape.empty())
        variable.SetSelection({adios2::Dims(shape.size(), 0), shape});
}

// volume
size_t volume(const adios2::Dims &count) {
    return std::accumulate(count.begin(), count.end(), size_t{1}, std::multiplies<>());
}

// reuse
// ADIOS2 is done with this memory, so the program may change it.
template <class T> void reuse(std::vector<T> &data) { std::fill(data.begin(), data.end(), T{}); }

// counting
// It counts from 1 to 127, over and over.
template <class T> std::vector<T> counting(size_t first, size_t count) {
    std::vector<T> data(count);
    for (T &element : data)
        element = (first++ - 1) % 127 + 1;
    return data;
}

// sequence
template <class T> std::vector<T> sequence(uint64_t first, size_t count) {
    std::vector<T> data(count);
    for (T &element : data)
        element = first++ * 0x9e3779b97f4a7c15 >> (64 - 8 * sizeof(T));
    return data;
}

// digest
template <class T> uint64_t digest(const std::vector<T> &data) {
    uint64_t hash = 0;
    for (T element : data)
        hash = ((hash << 5 | hash >> 59) ^ element) * 0x9e3779b97f4a7c15;
    return hash;
}

// to_device
template <class T> T *to_device(const std::vector<T> &data) {
    void *device = nullptr;
    cudaMalloc(&device, data.size() * sizeof(T));
    cudaMemcpy(device, data.data(), data.size() * sizeof(T), cudaMemcpyHostToDevice);
    return static_cast<T *>(device);
}

// from_device
template <class T> std::vector<T> from_device(const T *device, size_t count) {
    std::vector<T> data(count);
    cudaMemcpy(data.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost);
    return data;
}

// limit_memory
void limit_memory(rlim_t mebibytes) {
    const rlimit limit{mebibytes << 20, mebibytes << 20};
    setrlimit(RLIMIT_DATA, &limit);
}

// on_ranks
// Runs a function on the first so many ranks, while the others wait.
void on_ranks(int count, void function(MPI_Comm, int)) {
    int rank = 0;
    MPI_Comm comm;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank < count, rank, &comm);
    if (rank < count)
        function(comm, rank);
    MPI_Barrier(MPI_COMM_WORLD);
}
