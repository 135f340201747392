// ADIOS2's element types, and their values as they travel.
#pragma once

#include "wire.h"

#include <adios2.h>

#include <complex>
#include <cstdint>

template <class... Types, class Act> bool with_one_of(const std::string &type, Act act) {
    return ((type == adios2::GetType<Types>() && (act(Types{}), true)) || ...);
}

// Calls `act` with a value of the type that ADIOS2 names `type`. Whatever is in `act` is compiled
// once for each type, so the rest of the adapter handles elements as bytes.
template <class Act> void with_type(const std::string &type, Act act) {
    if (!with_one_of<char, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
                     float, double, long double, std::complex<float>, std::complex<double>,
                     std::string>(type, act))
        throw std::invalid_argument("ADIOS2 gives the type as \"" + type + '"');
}

inline size_t size_of(const std::string &type) {
    size_t size = 0;
    with_type(type, [&](auto zero) { size = sizeof zero; });
    return size;
}

// Densely packed elements. A long double travels as the nearest double, and a string ends with
// a zero.
struct Array {
    std::string type;
    adios2::Dims shape;
    std::string bytes;

    explicit Array(Arguments &arguments) { arguments.take(type, shape, bytes); }

    Array(const std::string &type, const adios2::Dims &shape, const void *elements, size_t length)
        : type(type), shape(shape) {
        if (type == "string") {
            for (size_t i = 0; i < length; ++i)
                bytes += static_cast<const std::string *>(elements)[i] + '\0';
        } else if (type == "long double") {
            for (size_t i = 0; i < length; ++i) {
                const double nearest = static_cast<const long double *>(elements)[i];
                bytes.append(reinterpret_cast<const char *>(&nearest), sizeof nearest);
            }
        } else if (length > 0) {
            bytes.assign(static_cast<const char *>(elements), length * size_of(type));
        }
    }

    // `elements` has room for the whole shape.
    void unpack(void *elements) const {
        if (type == "string") {
            auto *next = static_cast<std::string *>(elements);
            for (size_t at = 0; at < bytes.size(); at += next++->size() + 1)
                *next = &bytes[at];
        } else if (type == "long double") {
            auto *next = static_cast<long double *>(elements);
            double sent = 0;
            for (size_t at = 0; at < bytes.size(); *next++ = sent)
                at += bytes.copy(reinterpret_cast<char *>(&sent), sizeof sent, at);
        } else {
            bytes.copy(static_cast<char *>(elements), bytes.size());
        }
    }
};

inline Answer &operator<<(Answer &answer, const Array &array) {
    return answer << array.type << array.shape << array.bytes;
}
