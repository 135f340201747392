// The socket on which a rank takes its calls. A rank that waited inside MPI would spin.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <thread>

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// Each message follows its length, a native uint64_t.
class Link {
public:
    explicit Link(const std::string &path) {
        sockaddr_un address{};
        address.sun_family = AF_UNIX;
        path.copy(address.sun_path, sizeof address.sun_path - 1);
        const int descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
        if (connect(descriptor, reinterpret_cast<sockaddr *>(&address), sizeof address) != 0) {
            std::perror(path.c_str());
            std::exit(1);
        }
        input = fdopen(descriptor, "r");
        output = fdopen(dup(descriptor), "w");
        std::thread(exit_after_hangup, descriptor).detach();
    }

    // Nothing once the adapter has hung up.
    std::optional<std::string> receive() {
        uint64_t length = 0;
        if (std::fread(&length, sizeof length, 1, input) != 1)
            return {};
        std::string message(length, '\0');
        if (std::fread(message.data(), 1, length, input) != length)
            return {};
        return message;
    }

    void send(const std::string &message) {
        const uint64_t length = message.size();
        std::fwrite(&length, sizeof length, 1, output);
        std::fwrite(message.data(), 1, length, output);
        std::fflush(output);
    }

private:
    // A rank that hangs in ADIOS2 must not outlive the adapter, and launchers put their ranks
    // out of the runner's reach.
    static void exit_after_hangup(int descriptor) {
        pollfd watch{descriptor, 0, 0};
        while (poll(&watch, 1, -1) < 1) {
        }
        sleep(1);
        _exit(1);
    }

    std::FILE *input, *output;
};
