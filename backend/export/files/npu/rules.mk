# For mlir-aie 3ca0193ce (14 August 2026), with the Peano that it pins, llvm-aie 21.0.0.2026080301.
# Its syntax changes often. Its utils/env_setup.sh sets the first two of these.
MLIR_AIE_INSTALL_DIR ?= $(dir $(shell command -v aiecc))..
PEANO_INSTALL_DIR ?= $(MLIR_AIE_INSTALL_DIR)/../llvm-aie
XILINX_XRT ?= /opt/xilinx/xrt

AIECC ?= aiecc
PEANO_CXX ?= $(PEANO_INSTALL_DIR)/bin/clang++
KERNEL_FLAGS ?= -O2 -DNDEBUG -Wno-parentheses -Wno-attributes -Wno-macro-redefined -Wno-empty-body \
    -Wno-missing-template-arg-list-after-template-kw
CXXFLAGS ?= -O2
XRT_FLAGS ?= -I$(XILINX_XRT)/include
XRT_LIBS ?= -L$(XILINX_XRT)/lib -Wl,-rpath,$(XILINX_XRT)/lib -lxrt_coreutil -luuid

OBJECTS = $(KERNELS:%=build/%.o)

.PHONY: all check clean
.DELETE_ON_ERROR:
.SECONDARY:

all: build/host $(DEVICES:%=build/%.xclbin)

check: all
ifeq ($(CHECK),)
	$(error There is no golden data; export again, with a file for each input)
endif
	build/host --tolerance $(TOLERANCE) --integer-tolerance $(INTEGER_TOLERANCE) $(CHECK)

clean:
	rm -rf build

# The macro keeps the AIE API from including <adf.h>, which only Vitis has.
build/%.o: kernels/%.cc
	@mkdir -p build
	$(PEANO_CXX) --target=$(TARGET)-none-unknown-elf -std=c++20 -ffp-contract=off $(KERNEL_FLAGS) \
	    -D__AIE_API_AIE_ADF_HPP__ -I$(MLIR_AIE_INSTALL_DIR)/include $(INCLUDES) -MMD -c $< -o $@

build/%.xclbin build/%.insts: aie.mlir $(OBJECTS)
	@mkdir -p build
	$(AIECC) --peano=$(PEANO_INSTALL_DIR) --alloc-scheme=basic-sequential --device-name=$* \
	    --output-dir=build --tmpdir=build/$*.prj --get-xclbin --xclbin-name=$*.xclbin \
	    --get-npu-insts --npu-insts-name=$*.insts aie.mlir

build/host-%.o: host/%.cpp
	@mkdir -p build
	$(CXX) -std=c++17 -ffp-contract=off $(CXXFLAGS) $(XRT_FLAGS) -MMD -c $< -o $@

build/host: build/host-main.o build/host-design.o
	$(CXX) $^ $(XRT_LIBS) -o $@

-include $(wildcard build/*.d)
