# make install     installs under PREFIX (/usr/local), and with DESTDIR into a staging folder
# make uninstall   removes the same files
# make deb         builds a Debian package in DEB_FOLDER (build)

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/shoal
DEB_FOLDER ?= $(BUILD)

INSTALL_SETTINGS = BUILD="$(BUILD)" VERSION="$(VERSION)" SONAME="$(SONAME)" DESTDIR="$(DESTDIR)" \
	PREFIX="$(PREFIX)" BINDIR="$(BINDIR)" LIBDIR="$(LIBDIR)" INCLUDEDIR="$(INCLUDEDIR)" \
	DATADIR="$(DATADIR)" MANDIR="$(MANDIR)" DOCDIR="$(DOCDIR)" \
	STATIC_LIBRARIES="$(strip $(shell pkg-config --libs $(LIB_PACKAGES))) -lm -pthread"

.PHONY: install uninstall deb

install: all
install uninstall:
	@$(INSTALL_SETTINGS) configs/install/files $@

deb: override PREFIX := /usr
deb: all
	@$(INSTALL_PACKAGES) deb
	@$(INSTALL_SETTINGS) configs/install/deb "$(DEB_FOLDER)"
