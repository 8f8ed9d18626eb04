// Checks that in an iteration each lock is released as much as it is acquired. Otherwise the array
// would stall sooner or later, or a writer would overtake its reader.
//
// It also checks the start values: the two locks between a writer and a reader hold, together, as
// much as their slots are worth, and the reader gets none of it while the slots hold rubbish.
//
// A channel's period need not be an iteration, so the counts are averages, and may be fractions.
#include "backend/array/verify/verify_internal.h"

#include <math.h>

// A channel, or one handshake of a core.
typedef struct {
    const Storage *storage; // NULL for a relay
    bool reads;
    double turns; // the slots that it goes through in an iteration; 0 if the graph doesn't say
} LockUser;

// A one-bit lock has an account for each value, and each use counts 1. Any other has one account.
typedef struct {
    double acquired, released;
    const LockUser *acquirer, *releaser;
    int held;     // slots that its releaser has from the start
    bool crowded; // it has several of either
    int unknowns; // uses by relays whose pace is not known yet
} LockBalance;

// One use of a lock, `times` in its actor's period.
typedef struct {
    LockBalance *balance;
    double amount; // negative for an acquire
} LockEvent;

typedef VEC(LockEvent) LockEvents;

typedef struct {
    MappingVerifier *verifier;
    LockBalance (*accounts)[2]; // for each lock
    const LockUser *user;       // whose uses are being noted
} Ledger;

static void begin_user(Ledger *ledger, LockUser user) {
    ledger->user = arena_copy(ledger->verifier->arena, &user, sizeof user);
}

static void note_use(Ledger *ledger, LockEvents *entries, LockUse use, double times) {
    if (!use.lock)
        return;
    bool one_bit = tile_model(ledger->verifier->device, use.lock->tile)->one_bit_locks;
    LockBalance *balance = &ledger->accounts[use.lock->id][one_bit ? use.value : 0];
    const LockUser **user = times < 0 ? &balance->acquirer : &balance->releaser;
    balance->crowded |= *user && *user != ledger->user;
    *user = ledger->user;
    vec_push(ledger->verifier->arena, entries,
             (LockEvent){balance, one_bit ? times : times * (double)use.value});
}

static void note_step(Ledger *ledger, LockEvents *entries, const ChannelStep *step, double times) {
    if (step->descriptor) {
        note_use(ledger, entries, step->descriptor->acquire, -times);
        note_use(ledger, entries, step->descriptor->release, times);
    } else if (step->lock_task) {
        note_use(ledger, entries, step->lock_task->use,
                 step->lock_task->kind == TASK_ACQUIRE ? -times : times);
    }
    vec_each (inner, &step->body)
        note_step(ledger, entries, inner, times * (double)step->count);
}

static void note_slot_uses(Ledger *ledger, LockEvents *entries, const SlotUses *uses, int64_t slots,
                           double windows) {
    for (int i = 0; i < uses->count && i < slots; i++) {
        int64_t share = slots / uses->count + (i < slots % uses->count);
        note_use(ledger, entries, uses->items[i], windows * (double)share / (double)slots);
    }
}

static void post(const LockEvents *entries, double periods) {
    vec_each (entry, entries)
        *(entry->amount < 0 ? &entry->balance->acquired : &entry->balance->released) +=
            fabs(entry->amount) * periods;
}

static void post_job(Ledger *ledger, const Job *job) {
    LockEvents entries = {0};
    for (int i = 0; i < node_function(job->node)->interface_count; i++) {
        const JobBinding *binding = &job->bindings[i];
        double windows = 1 / (double)binding->every;
        bool reads = node_function(job->node)->variables.items[i]->role == ROLE_IN;
        vec_each (handshake, &binding->handshakes) {
            begin_user(ledger,
                       (LockUser){binding->storage, reads, windows * (double)job->node->firings});
            note_slot_uses(ledger, &entries, &handshake->acquire, binding->storage->slots,
                           -windows);
            note_slot_uses(ledger, &entries, &handshake->release, binding->storage->slots, windows);
        }
    }
    post(&entries, (double)job->node->firings);
}

static void count_unknowns(const LockEvents *relay, int change) {
    vec_each (entry, relay)
        entry->balance->unknowns += change;
}

// A relay moves nothing, so it goes at the pace of a lock whose other users are all known. Posts
// and empties the relay if it has such a lock.
static bool settle_relay(LockEvents *relay) {
    count_unknowns(relay, -1);
    vec_each (entry, relay) {
        if (entry->balance->unknowns)
            continue;
        double net = 0;
        vec_each (other, relay)
            net += other->balance == entry->balance ? other->amount : 0;
        double periods = net != 0 ? (entry->balance->acquired - entry->balance->released) / net : 0;
        if (periods > 0) {
            post(relay, periods);
            relay->count = 0;
            return true;
        }
    }
    count_unknowns(relay, 1);
    return false;
}

static LockUser user_of(const Channel *channel) {
    LockUser user = {storage_of(channel), .reads = channel->direction == MM2S};
    const End *end = channel->end;
    if (user.storage && user.storage->kind == STORAGE_DELAY)
        user.turns = (double)channel->bytes / (double)user.storage->bytes;
    else if (end)
        user.turns = (double)end->connection->volume / (double)end_volume(end);
    else if (user.storage && user.storage->buffer)
        user.turns = (double)user.storage->buffer->rounds;
    return user;
}

// A delay that is no whole number of its queue's parts ends in one that the writer starts with.
static void note_held_part(const Channel *channel, const LockEvents *entries, int64_t bytes) {
    const Storage *storage = storage_of(channel);
    if (!storage || storage->kind != STORAGE_DELAY || channel->direction != S2MM)
        return;
    LockBalance *first = NULL;
    double parts = 0;
    vec_each (entry, entries) {
        first = first || entry->amount < 0 ? first : entry->balance;
        parts += fmax(entry->amount, 0);
    }
    int64_t delay = storage->end->delay * element_bytes(storage->end->connection->element);
    if (first)
        first->held = fmod((double)delay, (double)bytes / parts) > 0;
}

static bool post_channels(Ledger *ledger) {
    MappingVerifier *verifier = ledger->verifier;
    const Mapping *mapping = verifier->mapping;
    LockEvents *relays = arena_array(verifier->arena, LockEvents, mapping->channels.count);
    for (int i = 0; i < mapping->channels.count; i++) {
        const ChannelStep *period = &verifier->programs[i].period;
        LockEvents entries = {0};
        begin_user(ledger, user_of(mapping->channels.items[i]));
        note_step(ledger, &entries, period, 1);
        note_held_part(mapping->channels.items[i], &entries, period->bytes);
        if (period->bytes)
            post(&entries, (double)mapping->channels.items[i]->bytes / (double)period->bytes);
        else
            relays[i] = entries;
        count_unknowns(&relays[i], 1);
    }
    for (bool settled = true; settled;) {
        settled = false;
        for (int i = 0; i < mapping->channels.count; i++)
            settled |= settle_relay(&relays[i]);
    }
    for (int i = 0; i < mapping->channels.count; i++)
        if (relays[i].count)
            return reject(verifier, "no lock sets the pace of %s",
                          channel_title(verifier->arena, mapping->channels.items[i]));
    return true;
}

static bool differ(double a, double b) {
    return fabs(a - b) > 1e-12 * fmax(a, b);
}

static bool verify_account(MappingVerifier *verifier, const Lock *lock, const LockBalance *balance,
                           bool is_open) {
    if (differ(balance->acquired, balance->released))
        return reject(verifier, "in an iteration, %s is acquired for %.15g but released for %.15g",
                      lock_title(verifier->arena, lock), balance->acquired, balance->released);
    const LockUser *user = balance->acquirer;
    if (is_open && user && user->reads && user->storage && !user->storage->zeroed)
        return reject(verifier, "%s lets '%s' be read before it is written",
                      lock_title(verifier->arena, lock), user->storage->name);
    return true;
}

// `pairs` has the earlier locks that have no partner yet, by their acquirer and releaser.
static bool verify_pair(const Ledger *ledger, Map *pairs, Lock *lock) {
    MappingVerifier *verifier = ledger->verifier;
    const LockBalance *balance = &ledger->accounts[lock->id][0];
    const LockUser *user = balance->acquirer;
    if (!user || balance->crowded)
        return true;
    const LockUser *way[] = {user, balance->releaser}, *way_back[] = {balance->releaser, user};
    const Lock *other = map_get(pairs, (const void *)way_back, sizeof way_back);
    *map_slot(verifier->arena, pairs, (const void *)(other ? way_back : way), sizeof way) =
        other ? NULL : lock;
    if (!other || !user->storage || user->turns == 0)
        return true;
    const LockBalance *back = &ledger->accounts[other->id][0];
    double slots = user->turns * ((double)(lock->start + balance->held) / balance->acquired +
                                  (double)(other->start + back->held) / back->acquired);
    return !differ(slots, (double)user->storage->slots) ||
           reject(verifier, "%s and lock %d start with %g slots between them, but '%s' has %lld",
                  lock_title(verifier->arena, lock), other->number, slots, user->storage->name,
                  (long long)user->storage->slots);
}

// A channel of a buffer whose descriptors take the locks may share those with others. Together they
// must give a writer its slots, and a reader nothing.
static bool verify_head_start(const Ledger *ledger, const Channel *channel) {
    const Storage *storage = storage_of(channel);
    if (storage && storage->kind != STORAGE_BUFFER)
        return true;
    Map seen = {0};
    double tokens = 0, acquired = 0;
    vec_each (descriptor, &channel->descriptors) {
        const Lock *lock = descriptor->acquire.lock;
        if (!lock || pointer_map_get(&seen, lock) ||
            tile_model(ledger->verifier->device, lock->tile)->one_bit_locks)
            continue;
        *pointer_map_slot(ledger->verifier->arena, &seen, lock) = &seen;
        tokens += (double)lock->start;
        acquired += ledger->accounts[lock->id][0].acquired;
    }
    if (!(acquired > 0) || (channel->direction == S2MM && !(storage && user_of(channel).turns > 0)))
        return true;
    double slots = channel->direction == S2MM ? (double)storage->slots : 0;
    double given = tokens * (storage ? user_of(channel).turns : 1) / acquired;
    return !differ(given, slots) ||
           reject(ledger->verifier, "the locks of %s start with %g slots, and should with %g",
                  channel_title(ledger->verifier->arena, channel), given, slots);
}

bool verify_balance(MappingVerifier *verifier) {
    const Mapping *mapping = verifier->mapping;
    if (mapping->graph->needs_fifos)
        return true;
    size_t account_bytes = sizeof(LockBalance[2]) * (size_t)mapping->locks.count;
    Ledger ledger = {verifier, .accounts = arena_alloc(verifier->arena, account_bytes)};
    vec_each (job, &mapping->jobs)
        post_job(&ledger, job);
    if (!post_channels(&ledger))
        return false;
    Map pairs = {0};
    vec_each (item, &mapping->locks) {
        Lock *lock = *item;
        const LockBalance *accounts = ledger.accounts[lock->id];
        bool valid = tile_model(verifier->device, lock->tile)->one_bit_locks
                         ? verify_account(verifier, lock, &accounts[0], lock->start == 0) &&
                               verify_account(verifier, lock, &accounts[1], lock->start == 1)
                         : verify_account(verifier, lock, &accounts[0], lock->start > 0) &&
                               verify_pair(&ledger, &pairs, lock);
        if (!valid)
            return false;
    }
    vec_each (channel, &mapping->channels)
        if (!verify_head_start(&ledger, *channel))
            return false;
    return true;
}
