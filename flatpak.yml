id: org.nvmetune.NvmeTune
runtime: org.kde.Platform
runtime-version: "6.9"
sdk: org.kde.Sdk
base: io.qt.PySide.BaseApp
base-version: "6.9"
command: nvmetune
cleanup-commands:
  - /app/cleanup-BaseApp.sh
build-options:
  env:
    BASEAPP_REMOVE_WEBENGINE: "1"
finish-args:
  - --socket=wayland
  - --socket=fallback-x11
  - --share=ipc
  - --system-talk-name=org.nvmetune.Helper1
modules:
  - name: libaio
    buildsystem: simple
    build-commands:
      - make install prefix=/app
    sources:
      - type: git
        url: https://pagure.io/libaio.git
        tag: libaio-0.3.113
  - name: fio
    buildsystem: simple
    build-commands:
      - ./configure --prefix=/app --disable-native
      - make -j"$FLATPAK_BUILDER_N_JOBS" fio
      - install -D fio /app/bin/fio
    sources:
      - type: git
        url: https://github.com/axboe/fio.git
        tag: fio-3.40
  - name: nvmetune
    buildsystem: simple
    build-options:
      build-args:
        - --share=network
    build-commands:
      - pip3 install --prefix=/app -c packaging/requirements.txt jeepney msgspec numpy pillow pyqtgraph reportlab rich
      - pip3 install --prefix=/app --no-deps .
      - pip3 install --target=/tmp/tools -c packaging/requirements-dev.txt argparse-manpage shtab
      - PYTHONPATH=/tmp/tools python3 packaging/stage.py desktop /app/share
    sources:
      - type: dir
        path: .
        skip: [.git, .venv, dist]
