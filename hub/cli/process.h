/* Settings that hold for the whole process: its streams, signals, heap and libraries. */
#pragma once

void process_prepare(void); /* Before anything else. */
