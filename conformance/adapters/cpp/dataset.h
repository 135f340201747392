// The calls that concern an IO and its engine.
#pragma once

#include "variable.h"

#include <cstdio>

#include <unistd.h>

// An ADIOS of its own, so that no dataset inherits anything from another.
class Dataset {
public:
    // A configuration file has its settings under the name "writer".
    Dataset(adios2::ADIOS library, adios2::ArrayOrdering order, bool configured)
        : adios(std::move(library)), io(adios.DeclareIO("writer", order)) {
        if (configured) {
            adios.RemoveIO("writer");
            io = adios.DeclareIO("writer", order);
        }
        io.SetEngine("BP5");
    }

    void make(const std::string &call, Arguments &arguments, Answer &answer) {
        if (call == "SetParameters")
            io.SetParameters(parameters(arguments));
        else if (call == "AddTransport")
            io.AddTransport("File", {{"Library", arguments.next<std::string>()}});
        else if (call == "Open")
            open(arguments);
        else if (call == "BeginStep")
            begin_step(arguments, answer);
        else if (call == "BeginStepUnlessInOne")
            begin_step_unless_in_one();
        else if (call == "EndStep")
            engine.EndStep();
        else if (call == "PerformPuts")
            engine.PerformPuts();
        else if (call == "PerformGets")
            engine.PerformGets();
        else if (call == "PerformDataWrite")
            engine.PerformDataWrite();
        else if (call == "Close")
            close();
        else if (call == "DefineVariable")
            define_variable(arguments);
        else if (call == "DefineDerivedVariable")
            define_derived_variable(arguments);
        else if (call == "RemoveVariable")
            io.RemoveVariable(arguments.next<std::string>());
        else if (call == "RemoveAllVariables")
            io.RemoveAllVariables();
        else if (call == "DefineAttribute")
            define_attribute(arguments);
        else if (call == "Steps")
            answer << engine.Steps();
        else if (call == "AvailableVariables")
            available_variables(arguments, answer);
        else if (call == "AvailableAttributes")
            available_attributes(answer);
        else if (call == "Variable")
            on_variable(arguments, answer);
        else if (call == "Buffer")
            on_buffer(arguments, answer);
        else
            throw Broken{"there is no call " + call};
    }

private:
    void open(Arguments &arguments) {
        using adios2::Mode;
        const Mode modes[] = {Mode::Write, Mode::Append, Mode::Read, Mode::ReadRandomAccess};
        arguments.take(path);
        engine = io.Open(path, modes[arguments.next<size_t>()]);
    }

    void begin_step(Arguments &arguments, Answer &answer) {
        using Status = adios2::StepStatus;
        buffers.clear();
        const bool poll = arguments.next<bool>();
        const auto status = poll ? engine.BeginStep(adios2::StepMode::Read, 0) : engine.BeginStep();
        if (status == Status::OtherError)
            throw std::runtime_error("BeginStep gave OtherError");
        answer << (status == Status::OK ? 0 : status == Status::NotReady ? 1 : 2);
    }

    void begin_step_unless_in_one() {
        if (!engine.BetweenStepPairs())
            engine.BeginStep();
    }

    void close() {
        engine.Close();
        // ADIOS2 2.12 leaves a reader's timings here, and has no parameter against that.
        char timings[4096];
        std::snprintf(timings, sizeof timings, "/tmp/%s_%x_profiling.json",
                      &path[path.rfind('/') + 1], getpid());
        std::remove(timings);
    }

    void define_variable(Arguments &arguments) {
        std::string name, type;
        adios2::Dims shape, start, count;
        arguments.take(name, type, shape, start, count);
        with_type(type,
                  [&](auto zero) { io.DefineVariable<decltype(zero)>(name, shape, start, count); });
    }

    void define_derived_variable([[maybe_unused]] Arguments &arguments) {
#ifdef ADIOS2_HAVE_DERIVED_VARIABLE
        std::string name, expression;
        arguments.take(name, expression);
        // The default stores only statistics, under a name that differs between releases.
        if (arguments.next<bool>())
            io.DefineDerivedVariable(name, expression, adios2::DerivedVarType::StoreData);
        else
            io.DefineDerivedVariable(name, expression);
#endif
    }

    void define_attribute(Arguments &arguments) {
        const auto name = arguments.next<std::string>();
        const Array value(arguments);
        const bool modifiable = arguments.next<bool>();
        Buffer buffer(value, false);
        with_type(value.type, [&](auto zero) {
            const auto *elements = static_cast<decltype(zero) *>(buffer.data());
            if (value.shape.empty())
                io.DefineAttribute(name, *elements, "", "/", modifiable);
            else
                io.DefineAttribute(name, elements, value.shape[0], "", "/", modifiable);
        });
    }

    void available_variables(Arguments &arguments, Answer &answer) {
        const bool with_steps = arguments.next<bool>();
        const auto variables = io.AvailableVariables(true);
        answer << variables.size();
        for (const auto &entry : variables) {
            const std::string &name = entry.first;
            std::optional<size_t> steps;
            if (with_steps && io.VariableType(name) == "struct")
                steps = io.InquireStructVariable(name).Steps();
            else if (with_steps)
                with_variable(name, [&](auto variable) { steps = variable.Steps(); });
            answer << name << steps;
        }
    }

    void available_attributes(Answer &answer) {
        const auto attributes = io.AvailableAttributes();
        answer << attributes.size();
        for (const auto &entry : attributes) {
            const std::string &name = entry.first;
            const std::string type = io.AttributeType(name);
            with_type(type, [&](auto zero) {
                const auto attribute = io.InquireAttribute<decltype(zero)>(name);
                const auto elements = attribute.Data();
                const adios2::Dims shape(attribute.IsValue() ? 0 : 1, elements.size());
                answer << name << Array(type, shape, elements.data(), elements.size());
            });
        }
    }

    void on_variable(Arguments &arguments, Answer &answer) {
        const auto name = arguments.next<std::string>();
        VariableCall call{arguments.next<std::string>(), engine, buffers, arguments, answer};
        with_variable(name, [&](auto variable) { call.make(variable); });
    }

    void on_buffer(Arguments &arguments, Answer &answer) {
        const auto number = arguments.next<size_t>();
        const auto call = arguments.next<std::string>();
        if (call == "Fill") {
            const Array array(arguments);
            buffers.insert_or_assign(number, Buffer(array, arguments.next<bool>()));
        } else if (call == "FillWithSequence") {
            const auto type = arguments.next<std::string>();
            buffers.insert_or_assign(number, Buffer(type, {arguments.next<size_t>()}));
            buffers.at(number).fill_with_sequence(arguments.next<size_t>());
        } else if (call == "CopyToSpan") {
            buffers.at(number).copy_to_span();
        } else if (call == "Scribble") {
            buffers.at(number).scribble();
        } else if (call == "Content") {
            answer << buffers.extract(number).mapped().content();
        } else if (call == "Digest") {
            answer << buffers.extract(number).mapped().digest();
        } else {
            throw Broken{"there is no call " + call};
        }
    }

    template <class Act> void with_variable(const std::string &name, Act act) {
        const std::string type = io.VariableType(name);
        if (type.empty())
            throw std::invalid_argument("InquireVariable finds no such variable");
        with_type(type, [&](auto zero) { act(io.InquireVariable<decltype(zero)>(name)); });
    }

    // They go last, since an engine that is destroyed unclosed may still use them.
    Buffers buffers;
    adios2::ADIOS adios;
    adios2::IO io;
    adios2::Engine engine;
    std::string path;
};
