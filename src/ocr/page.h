/* One call of tesseract as Tika makes it, `tesseract IMAGE OUTPUT OPTION... FORMAT`, and the way around its time-out.
 *
 * Tika gives a page up when tesseract has not exited in time, and then answers without its text. It sets no such limit
 * on reading the result. So a stand-in that has waited long puts a FIFO in the result's place and exits, and a child of
 * its own waits on, runs tesseract, and writes the result into that FIFO. This is called a late delivery. */
#pragma once

#include "proc/process.h"

typedef struct {
    char **words;
    const char *extension; /* of the one file that Tika will read; NULL if that is not known */
    Process caller;        /* the stand-in's parent */
    bool caller_is_tika;

    /* For a late delivery. */
    char *fifo;
    int image_fd; /* open while there is a FIFO */
    char *image;
    char *output;
} Page;

/* Returns false for any other call, such as Tika's probe, or one whose caller cannot be seen. The page keeps the words.
 */
bool page_read(char **words, Page *page);
void page_free(Page *page);

/* Removes what a tesseract has written so far. */
void page_clear_result(const Page *page);

/* Makes the FIFO. False if it cannot, or has done so already. */
bool page_prepare_late(Page *page);

/* In the process that will deliver: points the words away from the files that Tika may remove meanwhile. */
void page_redirect(Page *page);

/* Writes tesseract's result into the FIFO, once Tika has it open. */
int page_deliver_late(const Page *page);

/* Makes Tika's opening of the result fail, so that it reports the page as it reports any failure of tesseract. Returns
 * 0 once Tika is known to have done that. */
int page_fail_late(const Page *page);
