# SPDX-License-Identifier: GPL-2.0
#
#   make abi-update   records additions to the API in tests/abi/released and in libcs-etm.map
#
# `make test` fails if anything in tests/abi/released has changed or gone. Raise VERSION's minor
# number before adding a function, since that names the function's symbol version.

SONAME := libcs-etm.so.1
SHARED_LIBRARY := libcs-etm.so.$(VERSION)

.PHONY: abi-update

all: $(O)/libcs-etm.so

# Clang leaves a sanitizer's runtime for the program to bring.
$(O)/$(SHARED_LIBRARY): $(LIB_OBJECTS) libcs-etm.map
	$(call say,LINK)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,$(SONAME) -Wl,--version-script,libcs-etm.map \
		$(if $(SANITIZE),,-Xlinker --no-undefined) $(LIB_OBJECTS) $(LIB_LIBS) -o $@

$(O)/libcs-etm.so: $(O)/$(SHARED_LIBRARY)
	$(Q)ln -sf $(SHARED_LIBRARY) $(O)/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

abi-update:
	$(Q)tests/abi/abi.py CS_ETM_$(basename $(VERSION))
