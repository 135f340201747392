// Calls and answers as bytes, in the format of the crate postcard: numbers are varints, a
// sequence follows its length, and an optional value follows a flag.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// A failure of the adapter, or one that no caller of ADIOS2 could catch. It is no std::exception,
// since those are ADIOS2's refusals.
struct Broken {
    std::string why;
};

// The arguments of one call, to be taken in order.
class Arguments {
public:
    explicit Arguments(std::string_view bytes) : rest(bytes) {}

    template <class T> T next() {
        T value{};
        take(value);
        return value;
    }

    template <class A, class B, class... More> void take(A &first, B &second, More &...more) {
        take(first);
        take(second, more...);
    }
    void take(size_t &number) {
        uint64_t wide = 0;
        for (unsigned shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
            byte = static_cast<unsigned char>(bytes(1)[0]);
            wide |= static_cast<uint64_t>(byte & 0x7f) << shift;
        }
        number = static_cast<size_t>(wide);
    }
    void take(bool &flag) { flag = next<size_t>() != 0; }
    void take(std::string &text) { text = bytes(next<size_t>()); }
    template <class A, class B> void take(std::pair<A, B> &pair) { take(pair.first, pair.second); }
    template <class T> void take(std::optional<T> &value) {
        if (next<bool>())
            take(value.emplace());
    }
    template <class T> void take(std::vector<T> &items) {
        items.resize(next<size_t>());
        for (T &item : items)
            take(item);
    }

private:
    std::string_view bytes(size_t length) {
        if (length > rest.size())
            throw Broken{"a call lacks arguments"};
        const std::string_view taken = rest.substr(0, length);
        rest.remove_prefix(length);
        return taken;
    }

    std::string_view rest;
};

// What one call gives.
struct Answer {
    std::string bytes;

    Answer &operator<<(size_t number) {
        for (; number >= 0x80; number >>= 7)
            bytes += static_cast<char>(number | 0x80);
        bytes += static_cast<char>(number);
        return *this;
    }
    Answer &operator<<(const std::string &text) {
        *this << text.size();
        bytes += text;
        return *this;
    }
    template <class T> Answer &operator<<(const std::optional<T> &value) {
        *this << value.has_value();
        return value ? *this << *value : *this;
    }
    template <class T> Answer &operator<<(const std::vector<T> &items) {
        *this << items.size();
        for (const T &item : items)
            *this << item;
        return *this;
    }
};
