
FLAGS = --part=$(PART) --include=.
MACROS = -DITERATIONS=$(ITERATIONS) $(if $(PLACEMENT),-DAIEC_PLACEMENT) $(PHASE:%=-DAIEC_PHASE=%) \
    $(if $(FAST_FLOATS),-DAIEC_FAST_FLOATS)
SOURCES = graph.cpp $(wildcard aiec_host.hpp kernels/*.*) Makefile
# Your own files may have names that Make can't list.
edited = $(if $(shell find sources -newer $(1) 2>/dev/null),always)

.PHONY: all x86sim aiesim check check-aiesim check-aiec clean always

# libadf.a, for v++ to link.
all: libadf.a

libadf.a: $(SOURCES) $(call edited,libadf.a)
	v++ -c --mode aie --target hw $(FLAGS) --aie.Xpreproc="$(MACROS)" --aie.workdir=Work graph.cpp

x86.a: $(SOURCES) $(call edited,x86.a)
	v++ -c --mode aie --target x86sim $(FLAGS) --aie.Xpreproc="$(MACROS)" --aie.workdir=Work_x86 \
	    --aie.output-archive=$@ graph.cpp

x86sim: x86.a
	x86simulator --pkg-dir=Work_x86

aiesim: libadf.a
	aiesimulator --pkg-dir=Work

# Each of these runs the graph on data/, and compares its outputs with golden/.
check: x86sim
	python3 check.py x86simulator_output $(TOLERANCE) $(INTEGER_TOLERANCE)

check-aiesim: aiesim
	python3 check.py aiesimulator_output $(TOLERANCE) $(INTEGER_TOLERANCE)

# This one needs none of AMD's tools.
AIEC ?= aiec
check-aiec:
	$(AIEC) run graph.cpp --device $(DEVICE) $(MACROS)
	python3 check.py x86simulator_output $(TOLERANCE) $(INTEGER_TOLERANCE)

clean:
	rm -rf Work Work_x86 libadf.a x86.a x86simulator_output aiesimulator_output
