// The calls that concern one variable.
#pragma once

#include "buffer.h"

#define ADIOS2_SINCE(minor) (ADIOS2_VERSION_MAJOR > 2 || ADIOS2_VERSION_MINOR >= (minor))

using Box = adios2::Box<adios2::Dims>;

inline adios2::Params parameters(Arguments &arguments) {
    const auto pairs = arguments.next<std::vector<std::pair<std::string, std::string>>>();
    return {pairs.begin(), pairs.end()};
}

inline adios2::ArrayOrdering ordering(Arguments &arguments) {
    const bool column_major = arguments.next<bool>();
    return column_major ? adios2::ArrayOrdering::ColumnMajor : adios2::ArrayOrdering::RowMajor;
}

inline adios2::Mode launch(Arguments &arguments) {
    const bool deferred = arguments.next<bool>();
    return deferred ? adios2::Mode::Deferred : adios2::Mode::Sync;
}

#if ADIOS2_SINCE(12)
inline adios2::Selection selection(Arguments &arguments) {
    adios2::Selection selection = adios2::Selection::All();
    if (const auto box = arguments.next<std::optional<Box>>())
        selection.SetBoundingBox(*box);
    if (const auto block = arguments.next<std::optional<size_t>>())
        selection.SetBlock(*block);
    if (const auto steps = arguments.next<std::optional<adios2::Box<size_t>>>())
        selection.SetSteps(*steps);
    if (const auto memory = arguments.next<std::optional<Box>>())
        selection.SetMemory(*memory);
    return selection;
}
#endif

struct VariableCall {
    const std::string name;
    adios2::Engine &engine;
    Buffers &buffers;
    Arguments &arguments;
    Answer &answer;

    template <class T> void make(adios2::Variable<T> variable) {
        if (!set(variable) && !put(variable) && !get(variable) && !inquire(variable))
            throw Broken{"there is no call " + name};
    }

    template <class T> bool set(adios2::Variable<T> variable) {
        if (name == "SetShape") {
            variable.SetShape(arguments.next<adios2::Dims>());
        } else if (name == "SetSelection") {
            variable.SetSelection(arguments.next<Box>());
        } else if (name == "SelectWholeShape") {
            if (const adios2::Dims shape = variable.Shape(); !shape.empty())
                variable.SetSelection({adios2::Dims(shape.size()), shape});
        } else if (name == "SetMemorySelection") {
            variable.SetMemorySelection(arguments.next<Box>());
        } else if (name == "SetBlockSelection") {
            variable.SetBlockSelection(arguments.next<size_t>());
        } else if (name == "SetStepSelection") {
            variable.SetStepSelection(arguments.next<adios2::Box<size_t>>());
        } else if (name == "SetArrayLayout") {
#if defined(ADIOS2_HAVE_CUDA) && ADIOS2_SINCE(10)
            variable.SetArrayLayout(ordering(arguments));
#endif
        } else if (name == "AddOperation") {
            const auto compressor = arguments.next<std::string>();
            variable.AddOperation(compressor, parameters(arguments));
        } else if (name == "RemoveOperations") {
            variable.RemoveOperations();
        } else {
            return false;
        }
        return true;
    }

    template <class T> bool put(adios2::Variable<T> variable) {
        if (name == "Put") {
            const T *data = elements<T>();
            engine.Put(variable, data, launch(arguments));
        } else if (name == "PutValue") {
            const T &value = *elements<T>();
            engine.Put(variable, value, launch(arguments));
        } else if constexpr (std::is_same_v<T, std::string>) {
            return false;
        } else if (name == "PutSpan") {
            buffer().stand_in.reset(
                new Held<typename adios2::Variable<T>::Span>(engine.Put(variable)));
        } else if (name == "PutFilledSpan") {
            engine.Put(variable, true, *elements<T>());
        } else {
            return false;
        }
        return true;
    }

    template <class T> bool get(adios2::Variable<T> variable) {
        if (name == "Allocate") {
            const auto number = arguments.next<size_t>();
            buffers.insert_or_assign(number,
                                     Buffer(variable.Type(), with_steps(extents(variable))));
        } else if (name == "Get") {
            T *data = elements<T>();
            engine.Get(variable, data, launch(arguments));
        } else if (name == "GetValue") {
            T &value = *elements<T>();
            engine.Get(variable, value, launch(arguments));
        } else if (name == "GetVector") {
            auto *vector = new Held<std::vector<T>>({});
            buffer().stand_in.reset(vector);
            engine.Get(variable, vector->container, launch(arguments));
#if ADIOS2_SINCE(12)
        } else if (name == "GetSelection") {
            T *data = elements<T>();
            const adios2::Mode mode = launch(arguments);
            engine.Get(variable, data, selection(arguments), mode);
#endif
        } else {
            return false;
        }
        return true;
    }

    template <class T> bool inquire(adios2::Variable<T> variable) {
        if (name == "Shape") {
            std::optional<adios2::Dims> shape;
            if (variable.ShapeID() != adios2::ShapeID::LocalArray)
                shape = variable.Shape(step_or_current());
            answer << variable.Type() << shape;
        } else if (name == "BlocksInfo") {
            const auto blocks = engine.BlocksInfo(variable, step());
            answer << blocks.size();
            for (size_t i = 0; i < blocks.size(); ++i)
                answer << blocks[i].Start << blocks[i].Count;
        } else if (name == "MinMax") {
            const auto [least, greatest] = variable.MinMax();
            const T bounds[] = {least, greatest};
            answer << Array(variable.Type(), {2}, bounds, 2);
        } else if (name == "BlockMinMax") {
            const auto blocks = engine.BlocksInfo(variable, step());
            const auto &block = blocks.at(arguments.next<size_t>());
            const T bounds[] = {block.Min, block.Max};
            answer << Array(variable.Type(), {2}, bounds, 2);
        } else {
            return false;
        }
        return true;
    }

    template <class T> adios2::Dims extents(adios2::Variable<T> variable) {
        const auto source = arguments.next<std::string>();
        if (source == "Given")
            return arguments.next<adios2::Dims>();
        if (source == "Shape")
            return variable.Shape(step_or_current());
        if (source == "Block") {
            const auto blocks = engine.BlocksInfo(variable, step());
            return blocks.at(arguments.next<size_t>()).Count;
        }
        const bool is_value = variable.ShapeID() == adios2::ShapeID::GlobalValue;
        return is_value ? adios2::Dims() : variable.Count();
    }

    // Several steps lie along a new slowest axis.
    adios2::Dims with_steps(adios2::Dims shape) {
        const auto steps = arguments.next<std::optional<size_t>>();
        const bool row_major = ordering(arguments) == adios2::ArrayOrdering::RowMajor;
        if (steps)
            shape.insert(row_major ? shape.begin() : shape.end(), *steps);
        return shape;
    }

    Buffer &buffer() { return buffers.at(arguments.next<size_t>()); }

    template <class T> T *elements() { return static_cast<T *>(buffer().data()); }

    size_t step_or_current() {
        return arguments.next<std::optional<size_t>>().value_or(adios2::EngineCurrentStep);
    }

    // BlocksInfo knows no marker for the current step.
    size_t step() {
        const size_t step = step_or_current();
        return step == adios2::EngineCurrentStep ? engine.CurrentStep() : step;
    }
};
