#include "runtime/formats/level.h"

#include <math.h>

double level_full_scale(AiecElement part) {
    return element_facts[part].kind == 'f' ? 1 : ldexp(1, 8 * element_facts[part].bytes - 1);
}

double level_silence(AiecElement part) {
    return element_facts[part].kind == 'u' ? level_full_scale(part) : 0;
}

bool level_store(AiecElement part, void *memory, Number value) {
    if (element_facts[part].kind == 'f')
        return number_round(part, memory, value);
    Number least;
    Number greatest;
    number_limits(part, &least, &greatest);
    return number_store(part, memory,
                        isnan(value) ? 0 : fminl(fmaxl(rintl(value), least), greatest));
}

Status level_compare(const AppPort *port, Level level, const AppPort *other, Level other_level) {
    if (!level.is_wav || !other_level.is_wav || level.full_scale == other_level.full_scale ||
        element_facts[port->element].part != element_facts[other->element].part ||
        (port->options.full_scale && other->options.full_scale))
        return STATUS_DONE;
    double common = fmin(level.full_scale, other_level.full_scale);
    return bad_data(
        "full scale is %.10g in the sound of '%s', but %.10g in that of '%s'; save them "
        "with the same kind of samples, or give --full-scale %s=%.10g --full-scale "
        "%s=%.10g",
        level.full_scale, port->name, other_level.full_scale, other->name, port->name, common,
        other->name, common);
}

Status level_check_output(const Writer *writer, double peak, bool finished) {
    const AppPort *port = writer->port;
    const Level *input = &writer->level;
    AiecElement part = element_facts[port->element].part;
    double full_scale = level_full_scale(part);
    if (port->options.full_scale || !input->full_scale)
        return STATUS_DONE;
    double faint = finished && input->faint_peak ? *input->faint_peak : 0;
    bool stays_faint = faint && faint <= LEVEL_FAINT && peak > faint * full_scale / LEVEL_HEADROOM;
    bool too_loud = input->full_scale > LEVEL_HEADROOM * full_scale &&
                    (peak > LEVEL_HEADROOM * full_scale || stays_faint);
    bool too_quiet = finished && input->is_wav && input->converted &&
                     full_scale > LEVEL_HEADROOM * input->full_scale && peak &&
                     peak <= LEVEL_HEADROOM * input->full_scale;
    if (!too_loud && !too_quiet)
        return STATUS_DONE;
    Phrase fix = {""};
    if (input->is_wav)
        phrase_add(&fix, "--full-scale %s=%.10g to scale the input", input->port, full_scale);
    else
        phrase_add(&fix, "--full-scale %s=%.10g to scale the output", port->name,
                   input->full_scale);
    return bad_data("'%s' would be far too %s: '%s' reaches %g, as full scale is %.10g for '%s', "
                    "but it is %.10g in a WAV file of %s; give %s, or --full-scale %s=%.10g to "
                    "write the samples as they are",
                    writer->path, too_loud ? "loud" : "quiet", port->name, peak, input->full_scale,
                    input->port, full_scale, element_facts[part].name, fix.text, port->name,
                    full_scale);
}
