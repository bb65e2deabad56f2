@echo off
rem Runs `kohmap serve` from log-on. Press Win+R, open shell:startup, and copy this file there.
rem It expects .venv and desk.toml in the folder below, and keeps the store there too.
rem For notifications, run once: setx KOHMAP_NOTIFY "tgram://BOT_TOKEN/CHAT_ID"

title kohmap
cd /d "%USERPROFILE%\kohmap"
if not errorlevel 1 .venv\Scripts\python.exe -P -m kohmap serve --config desk.toml
rem The window stays open to show what went wrong.
if errorlevel 1 pause
