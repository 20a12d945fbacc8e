# docs/install.md is the manual for these targets.
.PHONY: install uninstall dist

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

# Each row is a file to install: where it goes, and then where it comes from.
PROGRAMS := $(BINDIR)/gpuc:$(BUILD)/gpuc $(LIBDIR)/libgpuc.so.$(VERSION):$(BUILD)/libgpuc.so
FILES := $(LIBDIR)/libgpuc.a:$(BUILD)/libgpuc.a \
    $(LIBDIR)/pkgconfig/gpuc.pc:$(BUILD)/packaging/gpuc.pc \
    $(LIBDIR)/cmake/gpuc/gpuc-config.cmake:$(BUILD)/packaging/gpuc-config.cmake \
    $(LIBDIR)/cmake/gpuc/gpuc-config-version.cmake:$(BUILD)/packaging/gpuc-config-version.cmake \
    $(DATADIR)/man/man1/gpuc.1:$(BUILD)/packaging/gpuc.1 \
    $(foreach header,$(wildcard include/*.h include/gpuc/*.h),$(header:include/%=$(INCLUDEDIR)/%):$(header)) \
    $(foreach page,LICENSE NOTICES $(wildcard docs/*),$(DATADIR)/doc/gpuc/$(notdir $(page)):$(page))
LINKS := $(LIBDIR)/$(SONAME):libgpuc.so.$(VERSION) $(LIBDIR)/libgpuc.so:$(SONAME)
OWN_FOLDERS := $(INCLUDEDIR)/gpuc $(LIBDIR)/cmake/gpuc $(DATADIR)/doc/gpuc

# Runs a command for each row, with $$to and $$from set.
for_each_row = for row in $(1); do to="$(DESTDIR)$${row%%:*}" from=$${row\#*:}; $(2) || exit 1; done

# Make splits words at spaces, and the rows are split at colons.
check_folders = $(foreach name,BINDIR LIBDIR INCLUDEDIR DATADIR, \
    $(if $(and $(filter 1,$(words $($(name)))),$(filter /%,$($(name))),$(if $(findstring :,$($(name))),,yes)),, \
        $(error $(name) is '$($(name))'; PREFIX and the folders under it must be absolute, with no space or colon)))

refresh_loader = if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then PATH=$$PATH:/sbin ldconfig || true; fi

install: all $(BUILD)/packaging/gpuc.1 $(patsubst %.in,$(BUILD)/%,$(wildcard packaging/*.pc.in packaging/*.cmake.in))
	@$(check_folders)
	@$(call for_each_row,$(PROGRAMS),install -D -m 755 "$$from" "$$to")
	@$(call for_each_row,$(FILES),install -D -m 644 "$$from" "$$to")
	@$(call for_each_row,$(LINKS),ln -sf "$$from" "$$to")
	@$(refresh_loader)
	@echo "Installed gpuc $(VERSION) in $(DESTDIR)$(PREFIX)"

uninstall:
	@$(check_folders)
	@$(call for_each_row,$(PROGRAMS) $(FILES) $(LINKS),rm -f "$$to")
	@$(call for_each_row,$(OWN_FOLDERS),{ [ ! -d "$$to" ] || rmdir --ignore-fail-on-non-empty "$$to"; })
	@$(refresh_loader)

# These hold the folders, which each `make install` may change. They are removed first, as root may have made them.
.PHONY: always
$(BUILD)/packaging/%: packaging/%.in always
	@mkdir -p $(@D) && rm -f $@
	@sed -e 's|@VERSION@|$(VERSION)|; s|@SONAME@|$(SONAME)|; s|@PREFIX@|$(PREFIX)|; s|@LIBS@|$(strip $(LIBS))|' \
	    -e 's|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|; s|@INCLUDEDIR@|$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)|' \
	    -e "s|@INCLUDEDIR_FROM_LIBDIR@|$$(realpath -ms --relative-to='$(LIBDIR)' '$(INCLUDEDIR)')|" $< > $@

all: $(BUILD)/packaging/gpuc.1
$(BUILD)/packaging/gpuc.1: packaging/gpuc.1.head packaging/gpuc.1.tail packaging/help_to_man.awk $(BUILD)/gpuc
	@mkdir -p $(@D)
	@$(BUILD)/gpuc --help > $@.help
	@{ sed 's|@VERSION@|$(VERSION)|' $<; awk -f packaging/help_to_man.awk $@.help; cat packaging/gpuc.1.tail; } > $@

dist:
	@git diff --quiet HEAD || { echo "make dist archives the last commit, so commit your changes first" >&2 && exit 1; }
	@mkdir -p $(BUILD)
	@git archive --prefix=gpuc-$(VERSION)/ -o $(BUILD)/gpuc-$(VERSION).tar.gz HEAD
	@echo "Wrote $(BUILD)/gpuc-$(VERSION).tar.gz"
