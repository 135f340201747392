// The caller's memory.
#pragma once

#include "device.h"
#include "elements.h"

#include <cstring>
#include <map>

// Elements that ADIOS2 makes room for: a span, or a std::vector that it resizes.
struct Container {
    virtual ~Container() = default;
    virtual void *data() = 0;
    virtual size_t size() = 0;
};

template <class C> struct Held : Container {
    explicit Held(C container) : container(std::move(container)) {}
    void *data() override { return container.data(); }
    size_t size() override { return container.size(); }
    C container;
};

// Watched elements follow the caller's own, so that an overrun is seen and harms nothing.
class Buffer {
public:
    // Zeros.
    Buffer(const std::string &type, const adios2::Dims &shape)
        : type(type), shape(shape), length(volume(shape)) {
        if (type == "string") {
            strings.resize(length + guard_length / sizeof(std::string), std::string(1, guard));
            std::fill_n(strings.begin(), length, "");
        } else {
            bytes.resize(length * size_of(type) + guard_length);
            std::memset(&bytes[bytes.size() - guard_length], guard, guard_length);
        }
    }

    Buffer(const Array &array, bool on_device) : Buffer(array.type, array.shape) {
        array.unpack(data());
        if (on_device)
            device = allocate_on_device(bytes.size());
        upload();
    }

    void *data() {
        if (device)
            return device.get();
        return strings.empty() ? static_cast<void *>(bytes.data()) : strings.data();
    }

    // What a program does that reuses its memory.
    void scribble() {
        if (strings.empty())
            std::memset(bytes.data(), 0x5a, bytes.size() - guard_length);
        else
            std::fill_n(strings.begin(), length, "ZZZZ");
        upload();
    }

    Array content() {
        if (stand_in)
            return {type, shape, stand_in->data(), stand_in->size()};
        if (device)
            copy_across(bytes.data(), device.get(), bytes.size());
        if (is_overrun())
            throw Broken{"ADIOS2 wrote past the end of the buffer"};
        return {type, shape, device ? bytes.data() : data(), length};
    }

    void copy_to_span() {
        std::memcpy(stand_in->data(), bytes.data(), bytes.size() - guard_length);
    }

    // The two ends of the protocol's large blocks, which are of uint8_t or uint64_t.
    void fill_with_sequence(uint64_t first) {
        if (type == "uint8_t")
            for (size_t i = 0; i < length; ++i)
                bytes[i] = static_cast<char>((first + i) * golden_ratio >> 56);
        else
            for (auto *at = static_cast<uint64_t *>(data()), *end = at + length; at < end; ++at)
                *at = first++ * golden_ratio;
    }

    uint64_t digest() {
        const auto *narrow = static_cast<const uint8_t *>(data());
        const auto *wide = type == "uint8_t" ? nullptr : static_cast<const uint64_t *>(data());
        uint64_t hash = 0;
        for (size_t i = 0; i < length; ++i)
            hash = ((hash << 5 | hash >> 59) ^ (wide ? wide[i] : narrow[i])) * golden_ratio;
        return hash;
    }

    // The span that the elements are to go into, or the vector that a get fills in their place.
    std::unique_ptr<Container> stand_in;

private:
    static constexpr char guard = '\xa5';
    static constexpr size_t guard_length = 4096;
    static constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;

    static size_t volume(const adios2::Dims &shape) {
        double elements = 1;
        for (size_t extent : shape)
            elements *= static_cast<double>(extent);
        if (elements > 0x1p33)
            throw std::length_error("ADIOS2 wants a buffer of more than 2^33 elements");
        return static_cast<size_t>(elements);
    }

    bool is_overrun() const {
        if (!strings.empty())
            return strings[length] != std::string(1, guard);
        const std::string_view end(&bytes[bytes.size() - guard_length], guard_length);
        return end.find_first_not_of(guard) != end.npos;
    }

    void upload() {
        if (device)
            copy_across(device.get(), bytes.data(), bytes.size());
    }

    std::string type;
    adios2::Dims shape;
    size_t length;
    std::vector<char> bytes;
    std::vector<std::string> strings;
    std::shared_ptr<void> device;
};

// Buffers have numbers, since a deferred put or get outlives its call.
using Buffers = std::map<size_t, Buffer>;
