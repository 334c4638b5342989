/* page.css and page.js, which cmake/page.cmake embeds. */
#ifndef SF_REPORT_HTML_ASSETS_H
#define SF_REPORT_HTML_ASSETS_H

typedef struct sf_asset {
    const char *text;
    const char *digest; /* as a Content-Security-Policy names it */
} sf_asset;

extern const sf_asset sf_page_css;
extern const sf_asset sf_page_js;

#endif
