// All that is static here runs with the lock held, once there is one.
#include "runtime/app/streams.h"

#include "runtime/app/clash.h"
#include "runtime/core/integer.h"
#include "runtime/formats/level.h"
#include "runtime/formats/recording.h"

#include <stdlib.h>
#include <string.h>

enum {
    // Of all ports together: enough to share among threads, and little enough to stay in cache.
    BATCH_BYTES = 1 << 20,
    // What is run ahead of a slow reader no longer answers to --control.
    CONTROLLED_BATCH_BYTES = 1 << 15,
    // How far one pipe may run ahead of another, as when one program serves both in turns.
    SLACK_BYTES = 8 << 20,
    ITEMS_BYTES = 1 << 16, // of a port that is a stream
    MOMENT_NANOSECONDS = 50 * 1000 * 1000,
};

static bool reads_frames(const Stream *stream) {
    return stream_reads(stream) && !stream->port->is_stream;
}

static bool is_pipe(const Stream *stream) {
    const char *path = stream->binding && stream->binding->format ? stream->binding->value : NULL;
    if (path && !strcmp(path, "-"))
        path = stream_reads(stream) ? "/dev/stdin" : "/dev/stdout";
    return path && path_is_pipe(data_path(path).text);
}

// One batch is moved while the other runs.
static Status make_ring(Stream *stream) {
    const Streams *all = stream->all;
    int64_t bytes = stream->port->bytes;
    each_stream (other, all)
        stream->has_rival |= other != stream && stream->is_pipe && other->is_pipe &&
                             other->port->role == stream->port->role;
    int64_t slack = stream->has_rival ? SLACK_BYTES / (stream->batch * bytes) : 0;
    stream->capacity = stream->batch * (stream->binding ? 2 + slack : 1);
    bool is_zeros = !stream->binding && stream->port->role == AIEC_INPUT;
    stream->ring = (is_zeros ? allocate : allocate_untouched)(stream->capacity * bytes);
    stream->last = stream->port->is_stream ? allocate(stream->capacity) : NULL;
    return stream->ring && (stream->last || !stream->port->is_stream) ? STATUS_DONE
                                                                      : STATUS_BAD_PROGRAM;
}

static Status make_streams(Streams *streams) {
    const Request *request = streams->request;
    int count = 0;
    while (count < request->port_count && request->ports[count].role != AIEC_PARAMETER)
        streams->frame_bytes += request->ports[count++].bytes;
    int64_t batch =
        1 + (request->control ? CONTROLLED_BATCH_BYTES : BATCH_BYTES) / (streams->frame_bytes + 1);
    streams->items = allocate(count * sizeof *streams->items);
    streams->files = allocate(count * sizeof *streams->files * FILES_PER_WRITER);
    if (!streams->items || !streams->files)
        return STATUS_BAD_PROGRAM;
    streams->count = count;
    for (int i = 0; i < count; i++) {
        Stream *stream = &streams->items[i];
        *stream = (Stream){streams, &request->ports[i], request_binding(request, i),
                           .files = streams->files + i * FILES_PER_WRITER};
        stream->is_pipe = is_pipe(stream);
        stream->batch = stream->port->is_stream ? 1 + ITEMS_BYTES / stream->port->bytes : batch;
    }
    each_stream (stream, streams)
        if (make_ring(stream))
            return STATUS_BAD_PROGRAM;
    return STATUS_DONE;
}

// A stream that can't have one is served by the run.
static void start_thread(Stream *stream) {
    if (stream->binding && !stream->has_thread && stream->state != STREAM_ENDED)
        stream->has_thread = !pthread_create(&stream->thread, NULL, stream_thread, stream);
}

static void enter(Streams *streams, Phase phase) {
    streams->phase = phase;
    pthread_cond_broadcast(&streams->run_moved);
}

static void await_stream(Streams *streams) {
    pthread_cond_wait(&streams->stream_moved, &streams->lock);
}

static Status first_failure(const Streams *streams, bool (*among)(const Stream *)) {
    each_stream (stream, streams)
        if (among(stream) && stream->status)
            return stream->status;
    return STATUS_DONE;
}

// Takes all the steps of the outputs that have no thread.
static Status serve_outputs(Streams *streams) {
    each_stream (stream, streams) {
        while (stream_writes(stream) && !stream->has_thread && stream_step(stream))
            continue;
        if (stream_writes(stream) && stream->status)
            return stream->status;
    }
    return STATUS_DONE;
}

static Status too_few_frames(const Stream *stream, int64_t frames) {
    return bad_data("--iterations asks for %lld, but the data of '%s' is %lld frame%s",
                    (long long)stream->all->limit, stream->port->name, (long long)frames,
                    plural(frames));
}

static Status unequal_frames(const Stream *fewer, int64_t frames, const Stream *more) {
    Phrase count = {""};
    phrase_add(&count, more->frames == UNKNOWN ? "more" : "%lld", (long long)more->frames);
    return bad_data("the data of '%s' is %lld frame%s, but that of '%s' is %s; every input needs "
                    "the same number",
                    fewer->port->name, (long long)frames, plural(frames), more->port->name,
                    count.text);
}

static bool failed_to_start(const Stream *stream) {
    return !stream->moved;
}

static Status open_inputs(Streams *streams) {
    each_stream (stream, streams)
        if (stream_reads(stream) && !stream->is_pipe && stream_step(stream) && stream->status)
            return stream->status;
    each_stream (stream, streams)
        if (stream->is_pipe)
            start_thread(stream);
    each_stream (stream, streams)
        while (stream_reads(stream) && stream->state == STREAM_CLOSED &&
               !first_failure(streams, failed_to_start))
            if (stream->has_thread || !stream_step(stream))
                await_stream(streams);
    return first_failure(streams, failed_to_start);
}

// The command line shows the other clashes, but not the file that a SigMF description names.
static Status check_source(const Stream *input, const Stream *output) {
    const char *source = input->input.reader.source.text;
    if (input->binding->format != &format_sigmf ||
        !output_replaces(data_path(output->binding->value).text, source))
        return STATUS_DONE;
    return bad_command("the output '%s' would replace the samples of '%s'; give '%s' another file",
                       output->binding->value, input->port->name, output->port->name);
}

static Status check_against_others(const Stream *input) {
    each_stream (other, input->all) {
        if (stream_writes(other) && check_source(input, other))
            return STATUS_BAD_COMMAND;
        if (stream_reads(other) && other < input &&
            (recording_compare(other->port, other->pace, input->port, input->pace) ||
             level_compare(other->port, other->level, input->port, input->level)))
            return STATUS_BAD_PROGRAM;
    }
    return STATUS_DONE;
}

static Status reconcile_inputs(Streams *streams) {
    Writer *model = &streams->model;
    const Stream *counted = NULL;
    bool has_items = false, has_frames = false;
    model->frames = 1;
    each_stream (stream, streams) {
        if (!stream_reads(stream))
            continue;
        Status status = check_against_others(stream);
        if (status)
            return status;
        if (!model->level.is_wav && (stream->level.is_wav || !model->level.full_scale))
            model->level = stream->level;
        *(stream->port->is_stream ? &has_items : &has_frames) = true;
        if (stream->port->is_stream)
            continue;
        if (counted && stream->frames != UNKNOWN && stream->frames != counted->frames)
            return unequal_frames(counted, counted->frames, stream);
        if (stream->frames != UNKNOWN)
            counted = stream;
        model->frames = counted ? counted->frames : UNKNOWN;
        model->frame_axis |= stream->frame_axis;
        if (!model->pace.frames_per_second && stream->pace.channels)
            model->pace = stream->pace;
    }
    streams->open_ended = has_items && !has_frames && streams->limit == INT64_MAX;
    model->frames = streams->open_ended ? UNKNOWN : model->frames;
    if (streams->limit == INT64_MAX)
        return STATUS_DONE;
    model->frames = streams->limit;
    return counted && counted->frames < streams->limit ? too_few_frames(counted, counted->frames)
                                                       : STATUS_DONE;
}

// A pipe may never end, and nothing would be made of its other frames.
static bool only_times_pipe(const Streams *streams) {
    bool has_pipe = false;
    each_stream (stream, streams) {
        if (stream_writes(stream))
            return false;
        has_pipe |= stream->is_pipe;
    }
    return has_pipe && streams->request->bench && !streams->request->expectation_count;
}

static Status open_all(Streams *streams) {
    Status status = make_streams(streams);
    if (!status && only_times_pipe(streams))
        streams->limit = 1;
    if (status || (status = open_inputs(streams)) || (status = reconcile_inputs(streams)))
        return status;
    enter(streams, PHASE_RUNNING);
    return serve_outputs(streams);
}

Status streams_open(Streams *streams, const Request *request, Trace *trace) {
    // With --bench, --iterations counts those that are timed.
    bool stops_early = request->iterations != UNKNOWN && !request->bench;
    *streams = (Streams){.request = request,
                         .trace = trace,
                         .limit = stops_early ? request->iterations : INT64_MAX,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .run_moved = PTHREAD_COND_INITIALIZER,
                         .stream_moved = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&streams->lock);
    Status status = open_all(streams);
    pthread_mutex_unlock(&streams->lock);
    return status;
}

// An input's failure counts once the frames before it have run.
static Status count_ready(Streams *streams, int64_t *count) {
    const Stream *ended = NULL, *going = NULL, *awaited = NULL;
    int64_t ready = streams->limit - streams->done;
    *count = STREAMS_ENDED;
    if (!ready)
        return STATUS_DONE;
    each_stream (stream, streams) {
        if (stream->port->is_stream)
            continue;
        int64_t frames = stream_ready(stream);
        ready = least(ready, frames);
        if (stream->status && (stream_writes(stream) || !frames))
            return stream->status;
        if (stream_reads(stream))
            *(frames ? &going : stream->state == STREAM_ENDED ? &ended : &awaited) = stream;
    }
    if (ended && going)
        return unequal_frames(ended, streams->done, going);
    if (ended && streams->limit != INT64_MAX)
        return too_few_frames(ended, streams->done);
    int64_t left = streams->model.frames - streams->done;
    if (going || awaited)
        *count = ready;
    else if (streams->open_ended)
        *count = least(1, ready);
    else if (!ended && left)
        *count = least(left, ready);
    return STATUS_DONE;
}

static bool await_stream_briefly(Streams *streams) {
    enum { SECOND = 1000 * 1000 * 1000 };
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + MOMENT_NANOSECONDS) / SECOND;
    until.tv_nsec = (until.tv_nsec + MOMENT_NANOSECONDS) % SECOND;
    return !pthread_cond_clockwait(&streams->stream_moved, &streams->lock, CLOCK_MONOTONIC, &until);
}

Status streams_await(Streams *streams, bool patient, int64_t *count, void **frames) {
    pthread_mutex_lock(&streams->lock);
    int64_t length = streams->model.frames == UNKNOWN ? streams->done : streams->model.frames;
    each_stream (stream, streams) {
        if (length > stream->batch)
            start_thread(stream);
        frames[stream - streams->items] = stream->port->is_stream ? NULL : stream_frames(stream);
    }
    Status status = serve_outputs(streams);
    each_stream (stream, streams)
        if (!status && reads_frames(stream) && !stream->has_thread && !stream_ready(stream))
            stream_step(stream);
    while (!status && !(status = count_ready(streams, count)) && !*count) {
        if (patient)
            await_stream(streams);
        else if (!await_stream_briefly(streams))
            break;
    }
    pthread_mutex_unlock(&streams->lock);
    return status;
}

void streams_advance(Streams *streams, int64_t count) {
    pthread_mutex_lock(&streams->lock);
    streams->done += count;
    each_stream (stream, streams)
        stream->done += stream->port->is_stream ? 0 : count;
    pthread_mutex_unlock(&streams->lock);
    pthread_cond_broadcast(&streams->run_moved);
}

static Status finish_outputs(Streams *streams, Phase phase) {
    enter(streams, phase);
    Status status = serve_outputs(streams);
    each_stream (stream, streams)
        while (!status && !(status = first_failure(streams, stream_writes)) &&
               stream_finishes(stream) && stream->state != STREAM_ENDED)
            await_stream(streams);
    return status;
}

// Lets go of the lock. False if a thread is in a step that may never end.
static bool stop_threads(Streams *streams) {
    bool stuck = false;
    enter(streams, PHASE_STOPPED);
    each_stream (stream, streams)
        stuck |= stream->is_pipe && stream->busy;
    pthread_mutex_unlock(&streams->lock);
    each_stream (stream, streams)
        if (!stuck && stream->has_thread) {
            pthread_join(stream->thread, NULL);
            stream->has_thread = false;
        }
    return !stuck;
}

// An empty input is most often what a failed command has left, and no reason to empty a file.
static Status check_something_ran(const Streams *streams) {
    bool ran = streams->done && !streams->open_ended;
    each_stream (stream, streams)
        ran |= streams->done && stream_reads(stream) && stream->moved;
    each_stream (stream, streams)
        if (!ran && streams->limit && stream_writes(stream) && !stream->is_pipe &&
            !is_standard_output(stream->binding->value))
            return bad_data("the inputs hold no whole frame, so nothing ran, and '%s' is left as "
                            "it was; check what made them, or give --iterations 0 for an empty "
                            "output",
                            stream->binding->value);
    return STATUS_DONE;
}

Status streams_commit(Streams *streams) {
    pthread_mutex_lock(&streams->lock);
    Status status = check_something_ran(streams);
    if (!status)
        status = finish_outputs(streams, PHASE_FINISHING);
    // With --iterations 0, an input may have failed unseen.
    if (!status)
        status = first_failure(streams, stream_reads);
    // The commit holds signals off, which it can do only for its own thread.
    stop_threads(streams);
    // A trace that can't be written holds the outputs back, as any of them would.
    if (status || (status = trace_check(streams->trace, true)))
        return status;
    int failed = output_commit(streams->files, streams->count * FILES_PER_WRITER);
    return failed < 0 ? STATUS_DONE
                      : cannot_write(streams->items[failed / FILES_PER_WRITER].writer.path);
}

static void await_written(Streams *streams) {
    each_stream (stream, streams)
        while (stream_writes(stream) && stream->has_thread && stream->moved < stream->done &&
               !first_failure(streams, stream_writes))
            await_stream(streams);
}

static bool is_probe_file(const Stream *stream) {
    return stream_writes(stream) && stream->binding->is_probe && !stream->is_pipe;
}

void streams_commit_probes(Streams *streams) {
    if (!streams->done) {
        // An older file is kept, and could be taken for this run's.
        each_stream (stream, streams)
            if (is_probe_file(stream))
                say_warning("no iteration ended before that, so this run did not write '%s'",
                            stream->binding->value);
        return;
    }
    pthread_mutex_lock(&streams->lock);
    Status status = finish_outputs(streams, PHASE_FINISHING_PROBES);
    await_written(streams);
    stop_threads(streams);
    each_stream (stream, streams) {
        if (status || !is_probe_file(stream))
            continue;
        if (output_commit(stream->files, FILES_PER_WRITER) >= 0)
            cannot_write(stream->writer.path);
        else
            say_warning("'%s' holds only the %lld iteration%s before that", stream->writer.path,
                        (long long)streams->done, plural(streams->done));
    }
}

bool streams_close(Streams *streams) {
    if (!streams->request)
        return true;
    pthread_mutex_lock(&streams->lock);
    await_written(streams);
    if (!stop_threads(streams)) {
        each_stream (stream, streams)
            if (stream->has_thread)
                pthread_detach(stream->thread);
        return false;
    }
    each_stream (stream, streams) {
        input_close(&stream->input);
        writer_close(&stream->writer);
        for (int i = 0; i < FILES_PER_WRITER; i++)
            output_close(&stream->files[i]);
        free(stream->ring);
        free(stream->last);
    }
    free(streams->items);
    free(streams->files);
    return true;
}
