# Checks of what gets installed on a Pi. The last two need Debian, root, and the packages that their scripts name.

.PHONY: check-install check-aarch64 check-installer

check-install: setup
	tests/deploy/check_install.sh $(PYTHON)

check-aarch64: setup
	tests/deploy/check_aarch64.sh

check-installer: setup
	tests/deploy/check_installer.sh
